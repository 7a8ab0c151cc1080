package packs

import (
	"os"
	"time"
)

// clockTick is how far apart two changes to a file may be and still give it the same time.
const clockTick = 20 * time.Millisecond

// stamps records files and folders, to tell later whether any has changed. A missing one is recorded as nil.
type stamps struct {
	seen   map[string]os.FileInfo
	unsure bool // something was so new that it could change again unnoticed
}

func (s *stamps) watch(path string) {
	if _, known := s.seen[path]; known {
		return
	}
	if s.seen == nil {
		s.seen = map[string]os.FileInfo{}
	}
	info, _ := os.Stat(path)
	s.seen[path] = info
	s.unsure = s.unsure || info != nil && time.Since(info.ModTime()).Abs() < clockTick
}

func (s *stamps) current() bool {
	for path, then := range s.seen {
		now, _ := os.Stat(path)
		if (now == nil) != (then == nil) {
			return false
		}
		if now != nil && (!now.ModTime().Equal(then.ModTime()) || now.Size() != then.Size() || !os.SameFile(now, then)) {
			return false
		}
	}
	return !s.unsure
}
