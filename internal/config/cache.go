package config

import (
	"cmp"
	"os"
	"sync"
	"time"
)

// A Cache holds the settings until their file changes. Its zero value is ready, and it is safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	loaded *Loaded
	file   os.FileInfo
	// unsure says that the file was so new when read that a second write could have got the same time stamp.
	unsure bool
	gone   time.Time // since when a file that had content has been missing or empty
}

// stampResolution is how finely file systems may stamp a write.
const stampResolution = 20 * time.Millisecond

// savingTime is how long an editor may leave the file missing or empty while it saves.
const savingTime = time.Second

// Current returns the settings in force, at the cost of one stat. The result is shared, and must not be changed;
// it is the same pointer for as long as the file is the same.
func (c *Cache) Current(paths Paths) *Loaded {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, _ := os.Stat(paths.Config())
	if hasContent(file) || !hasContent(c.file) {
		c.gone = time.Time{}
	} else if c.gone = cmp.Or(c.gone, time.Now()); time.Since(c.gone) < savingTime {
		return c.loaded
	}
	if c.loaded == nil || c.unsure || !sameVersion(c.file, file) {
		loaded := Load(paths)
		c.loaded, c.file = &loaded, file
		c.unsure = file != nil && time.Since(file.ModTime()).Abs() < stampResolution
	}
	return c.loaded
}

func hasContent(file os.FileInfo) bool { return file != nil && file.Size() > 0 }

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
