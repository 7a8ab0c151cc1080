package agents

import (
	"bytes"
	"cmp"
	"io"
	"os"

	"github.com/tidwall/gjson"

	"peon/internal/event"
)

const (
	// lookBudget bounds what one look-up reads, to about a millisecond's worth.
	lookBudget = 2 << 20
	// maxNameLine is the longest line that can hold a name. Reads overlap by this much, so none is split.
	maxNameLine = 8 << 10
	maxChats    = 1024
)

// ChatNames finds the names of chats in their agents' files, reading each byte about once and the newest first.
// The zero value is ready for use by one goroutine.
type ChatNames struct {
	chats map[string]*chat
}

type chat struct {
	path   string
	file   os.FileInfo
	size   int64
	unread []stretch // oldest first
	stated string    // by a payload
	// A name that the person chose beats the automatic one, and a later one beats an earlier.
	chosen, automatic nameAt
}

type stretch struct{ from, to int64 }

type nameAt struct {
	name   string
	offset int64
}

// Lookup returns the name of the report's chat, or "" if it has none yet.
// A large file is searched a part at a time, so a later call may know better.
func (c *ChatNames) Lookup(report event.Report) string {
	if c.chats == nil || len(c.chats) >= maxChats {
		c.chats = map[string]*chat{}
	}
	known := c.chats[report.Session]
	if known == nil {
		known = &chat{}
		c.chats[report.Session] = known
	}
	known.stated = cmp.Or(report.Chat, known.stated)
	if report.Transcript != "" && oneOf(report.Agent, "claude", "codex") {
		known.read(report)
	}
	return SafeLine(cmp.Or(report.Chat, known.chosen.name, known.stated, known.automatic.name), event.MaxName)
}

// Forget drops what is known of a session that has ended.
func (c *ChatNames) Forget(session string) { delete(c.chats, session) }

func (c *chat) read(report event.Report) {
	info, err := os.Stat(report.Transcript)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would block
		return
	}
	if c.path != report.Transcript || !os.SameFile(c.file, info) || info.Size() < c.size {
		*c = chat{path: report.Transcript, file: info, stated: c.stated}
	}
	if info.Size() > c.size {
		c.unread, c.size = append(c.unread, stretch{c.size, info.Size()}), info.Size()
	}
	file, err := os.Open(c.path)
	if err != nil {
		return
	}
	defer file.Close()
	for budget := int64(lookBudget); budget > 0 && len(c.unread) > 0; {
		next := &c.unread[len(c.unread)-1]
		if c.chosen.name != "" && next.to <= c.chosen.offset {
			c.unread = nil
			return
		}
		from := max(next.from, next.to-min(budget, lookBudget/8))
		start := max(0, from-maxNameLine)
		part := make([]byte, next.to-start)
		if _, err := io.ReadFull(io.NewSectionReader(file, start, int64(len(part))), part); err != nil {
			return
		}
		c.search(part, start, report)
		budget -= int64(len(part))
		if next.to = from; from == next.from {
			c.unread = c.unread[:len(c.unread)-1]
		}
	}
}

// search notes the names in part, which begins at offset in its file.
func (c *chat) search(part []byte, offset int64, report event.Report) {
	sign := []byte(`-title"`)
	if report.Agent == "codex" {
		sign = []byte(`"` + report.Session + `"`)
	}
	for line := range bytes.Lines(part) {
		offset += int64(len(line))
		if len(line) > maxNameLine || !bytes.Contains(line, sign) || !gjson.ValidBytes(line) {
			continue
		}
		entry := fieldsOf(gjson.ParseBytes(line))
		switch {
		case entry.text("type") == "custom-title":
			c.chosen.note(entry.text("customTitle"), offset)
		case entry.text("type") == "ai-title":
			c.automatic.note(entry.text("aiTitle"), offset)
		case report.Agent == "codex" && entry.text("id") == report.Session:
			c.chosen.note(entry.text("thread_name"), offset)
		}
	}
}

func (n *nameAt) note(name string, offset int64) {
	if offset > n.offset {
		*n = nameAt{name, offset}
	}
}
