package audio

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

// cacheSize holds a few dozen voice lines, and leaves an idle relay small.
const cacheSize = 2 << 20

// A Cache keeps the clips that were played last. The zero value is ready, and it is safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	entries []cacheEntry // least recently used first
	size    int
}

type cacheEntry struct {
	key  string
	size int
	clip Clip
}

// Load returns a sound without its leading silence, calling read only if it is not cached. The key is the file's
// name. If the file can change, a NUL and something that changes with it must follow, as in FileKey.
func (c *Cache) Load(ctx context.Context, key string, read func() ([]byte, error)) (Clip, error) {
	if clip, ok := c.find(key); ok {
		return clip, nil
	}
	data, err := read()
	if err != nil {
		return Clip{}, err
	}
	name, _, _ := strings.Cut(key, "\x00")
	whole, err := Decode(ctx, name, data)
	if err != nil {
		return Clip{}, err
	}
	const overhead = 1024 // so that tiny clips cannot make the list long
	entry := cacheEntry{key, 2*cap(whole.samples) + overhead, whole.trimmed()}
	c.keep(entry)
	return entry.clip, nil
}

// LoadFile is Load for a file on disk.
func (c *Cache) LoadFile(ctx context.Context, path string) (Clip, error) {
	return c.Load(ctx, FileKey(path), func() ([]byte, error) { return ReadFile(path) })
}

func (c *Cache) find(key string) (Clip, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.entries, func(e cacheEntry) bool { return e.key == key })
	if i < 0 {
		return Clip{}, false
	}
	entry := c.entries[i]
	c.entries = append(slices.Delete(c.entries, i, i+1), entry)
	return entry.clip, true
}

func (c *Cache) keep(entry cacheEntry) {
	if entry.size > cacheSize {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.size = append(c.entries, entry), c.size+entry.size
	for c.size > cacheSize {
		c.size -= c.entries[0].size
		c.entries = slices.Delete(c.entries, 0, 1)
	}
}

// FileKey returns a key for Cache.Load that changes when the file does.
func FileKey(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	target, _ := os.Readlink(path) // in the Nix store every file has the same time
	return fmt.Sprintf("%s\x00%d %d %s", path, info.Size(), info.ModTime().UnixNano(), target)
}

// ReadFile reads a sound file. One that is over the limit, or is a pipe or a device, is refused unread.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", path)
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("%s: %w", path, ErrTooLarge)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}
