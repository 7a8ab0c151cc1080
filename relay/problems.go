package relay

import (
	"maps"
	"sync"
	"time"
)

// The parts of a relay that can have a problem, as Status names them.
const (
	problemSound    = "sound"
	problemBanner   = "banner"
	problemHistory  = "history"
	problemRoster   = "hosts"
	problemSettings = "settings"
	problemPort     = "port"
	problemRefusal  = "refused"
	problemLegacy   = "legacy"
	problemNotifier = "notifier"
	problemSharing  = "containers"
)

// problemsState holds the latest problem of each part. Its zero value is ready.
type problemsState struct {
	mu     sync.Mutex
	causes map[string]string
	times  map[string]time.Time
}

// set records a part's problem, or with nil that it has none, and reports whether that is news.
func (p *problemsState) set(part string, err error) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.causes[part]
	if p.causes == nil {
		p.causes, p.times = map[string]string{}, map[string]time.Time{}
	}
	if delete(p.causes, part); err != nil {
		p.causes[part] = err.Error()
	}
	return p.causes[part] != before
}

// note is set for something that happened once, and has no end.
func (p *problemsState) note(part string, err error, now time.Time) (changed bool) {
	changed = p.set(part, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.times[part] = now
	return changed
}

func (p *problemsState) all(now time.Time) map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	causes := map[string]string{}
	maps.Copy(causes, p.causes)
	for part, at := range p.times {
		if now.Sub(at) > 24*time.Hour {
			delete(causes, part)
		} else if causes[part] != "" {
			causes[part] = "at " + at.Format(time.TimeOnly) + ", " + causes[part]
		}
	}
	return causes
}
