package relay

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"peon/internal/disk"
	"peon/internal/event"
	"peon/transport"
)

const (
	maxLegacyBody = 16 << 10
	legacyRate    = 20 // requests a second, after a burst of legacyBurst
	legacyBurst   = 60

	legacyStateLife   = 600 * time.Second
	maxLegacySessions = 200
)

// legacyHost stands for every caller of the unauthenticated routes, since nothing tells them apart.
var legacyHost = transport.Host{Name: "legacy"}

type legacyState struct {
	mu       sync.Mutex
	limiter  *rate.Limiter
	sessions map[string]legacySession
}

// A legacySession is what peon-ping's remotes store in /state for one another.
type legacySession struct {
	Session   string  `json:"session_id"`
	Pack      string  `json:"pack"`
	Timestamp float64 `json:"timestamp"`
	Event     string  `json:"event"`
	Dir       string  `json:"cwd"`

	posted, prompted time.Time
}

func (l *legacyState) allow() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limiter == nil {
		l.limiter = rate.NewLimiter(legacyRate, legacyBurst)
	}
	return l.limiter.Allow()
}

func (d *daemon) legacyOn() bool {
	settings, _ := d.current()
	return settings.LegacyRelay || d.launch.Listen.Legacy
}

func (d *daemon) addLegacyRoutes(routes *http.ServeMux) {
	for pattern, serve := range map[string]func(*http.Request) (int, string){
		"GET /play": d.legacyPlay, "POST /notify": d.legacyNotify, "GET /state": d.legacy.readState, "POST /state": d.legacy.writeState,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxLegacyBody)
			status, text := d.guardLegacy(r)
			if status == 0 {
				status, text = serve(r)
			}
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			if pattern == "GET /state" && status == http.StatusOK {
				w.Header().Set("Content-Type", "application/json")
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, text)
		})
	}
}

// guardLegacy returns the answer to a request that may not go on, or 0.
func (d *daemon) guardLegacy(r *http.Request) (status int, text string) {
	switch {
	case fromBrowser(r):
		return http.StatusForbidden, "requests from web pages are refused"
	case !d.legacyOn():
		const how = `run "peon config set legacy_relay true" on the laptop, or start the relay with --legacy`
		d.problems.note(problemLegacy, fmt.Errorf("a peon-ping remote tried %s and was refused; to allow that, %s", r.URL.Path, how), d.Now())
		return http.StatusForbidden, "unauthenticated routes are off; " + how
	case !d.legacy.allow():
		return http.StatusTooManyRequests, "too many requests"
	}
	d.problems.set(problemLegacy, nil)
	return 0, ""
}

// fromBrowser also refuses a public name, which only a page that had rebound its own to this machine would send.
func fromBrowser(r *http.Request) bool {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = r.Host
	}
	private := net.ParseIP(strings.Trim(host, "[]")) != nil || !strings.Contains(host, ".") ||
		slices.Contains([]string{".internal", ".local", ".localhost", ".lan"}, path.Ext(host))
	return r.Header.Get("Origin")+r.Header.Get("Referer")+r.Header.Get("Sec-Fetch-Site") != "" ||
		!private && strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

func (d *daemon) legacyPlay(r *http.Request) (status int, text string) {
	a := arrival{event: event.Event{Kind: event.Other, Name: "/play", Agent: "peon-ping"}, host: legacyHost}
	category, file := event.Category(r.URL.Query().Get("category")), r.URL.Query().Get("file")
	switch {
	case category.Valid():
		a.event.Category, status = category, http.StatusOK
	case category != "":
		status, text = http.StatusNotFound, "no sound for that category"
	case file == "":
		status, text = http.StatusBadRequest, "give category or file"
	default:
		status, text = d.legacyFile(&a, file)
		volume, err := strconv.ParseFloat(r.Header.Get("X-Volume"), 64)
		if err != nil || math.IsNaN(volume) {
			volume = 0.5
		}
		a.event.Wishes.MaxVolume = &volume
	}
	_, paused := d.current()
	var reason, played string
	if status == http.StatusOK {
		row := d.takeOwn(r.Context(), a)
		reason, played = row.Reason, row.Sound
	}
	switch {
	case paused:
		return http.StatusOK, "OK: paused"
	case status != http.StatusOK:
		return status, text
	case played == "" && strings.Contains(reason, reasonNoSound):
		return http.StatusNotFound, reason
	case played == "":
		return http.StatusOK, "OK: " + reason
	case category != "":
		return http.StatusOK, "OK: " + path.Base(played)
	default:
		return http.StatusOK, "OK"
	}
}

// legacyFile gives a the sound at a path inside the data folder. A pack's sound brings its category, and so its switch.
func (d *daemon) legacyFile(a *arrival, file string) (status int, text string) {
	playable := []string{".wav", ".mp3", ".ogg", ".flac", ".aac", ".m4a", ".opus"}
	if !filepath.IsLocal(file) || !slices.Contains(playable, strings.ToLower(path.Ext(file))) {
		return http.StatusForbidden, "not a sound inside peon's folder"
	}
	root, inside := d.Paths.Data, path.Clean(filepath.ToSlash(file))
	var packName string
	if parts := strings.SplitN(inside, "/", 3); len(parts) == 3 && parts[0] == "packs" {
		// People link whole packs in from elsewhere, so a pack's own folder is the bound.
		packName, root, inside = parts[1], filepath.Join(d.Paths.Packs(), parts[1]), parts[2]
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(root, inside))
	if info, statErr := os.Stat(resolved); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return http.StatusNotFound, "no such sound"
	}
	if relative, err := filepath.Rel(disk.Resolve(root), resolved); err != nil || !filepath.IsLocal(relative) {
		return http.StatusForbidden, "not a sound inside peon's folder"
	}
	found := d.fileSound(packName, resolved)
	found.file = inside
	a.sounds = []sound{found}
	if pack, err := d.library.Open(packName); err == nil {
		settings, _ := d.current()
		for _, category := range event.Categories {
			for _, s := range pack.Sounds(category, "") {
				if s.Base() == path.Base(inside) && (a.event.Category == "" || !settings.CategoryOn(a.event.Category)) {
					a.event.Category = category
				}
			}
		}
	}
	return http.StatusOK, ""
}

func readLegacyBody(r *http.Request, into any) (status int, text string) {
	err := json.NewDecoder(r.Body).Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, "the body is larger than 16 KiB"
	} else if err != nil && !errors.Is(err, io.EOF) {
		return http.StatusBadRequest, "the body is not the JSON expected"
	}
	return http.StatusOK, "OK"
}

func (d *daemon) legacyNotify(r *http.Request) (status int, text string) {
	var notice struct{ Title, Message string }
	if status, text = readLegacyBody(r, &notice); status != http.StatusOK {
		return status, text
	}
	e := event.Event{Kind: event.Other, Name: "/notify", Agent: "peon-ping", Notify: true, Project: notice.Title}
	// peon-ping's own wording is all that says which category a notice belongs to.
	for prefix, category := range map[string]event.Category{
		"done": event.TaskComplete, "needs approval": event.InputRequired, "question": event.InputRequired,
		"compacting": event.ResourceLimit,
	} {
		if notice.Message == prefix || strings.HasPrefix(notice.Message, prefix+":") {
			e.Category = category
		}
	}
	d.takeOwn(r.Context(), arrival{
		event: e, host: legacyHost, mute: true,
		title: cmp.Or(event.Line(notice.Title, 256), "peon-ping"), body: event.Line(notice.Message, 512),
	})
	return status, text
}

func (l *legacyState) readState(*http.Request) (status int, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sessions) == 0 {
		return http.StatusOK, "{}"
	}
	encoded, _ := json.Marshal(map[string]any{"sessions": l.sessions})
	return http.StatusOK, string(encoded)
}

func (l *legacyState) writeState(r *http.Request) (status int, text string) {
	var state struct {
		Last legacySession `json:"last_active"`
	}
	if status, text = readLegacyBody(r, &state); status != http.StatusOK {
		return status, text
	}
	if state.Last.Session == "" || state.Last.Timestamp == 0 {
		return http.StatusBadRequest, "last_active needs session_id and timestamp"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessions = withLegacySession(l.sessions, state.Last, time.Now())
	return status, text
}

func withLegacySession(sessions map[string]legacySession, posted legacySession, now time.Time) map[string]legacySession {
	next := map[string]legacySession{}
	maps.Copy(next, sessions)
	for _, text := range []*string{&posted.Session, &posted.Pack, &posted.Event, &posted.Dir} {
		*text = event.Cut(*text, event.MaxText)
	}
	switch posted.posted, posted.prompted = now, next[posted.Session].prompted; posted.Event {
	case "UserPromptSubmit":
		posted.prompted = now
	case "Stop":
		posted.prompted = time.Time{}
	}
	if _, known := next[posted.Session]; known || len(next) < maxLegacySessions {
		next[posted.Session] = posted
	}
	for id, session := range next {
		switch seconds := float64(now.Unix()); {
		case id == posted.Session && posted.Event == "SessionEnd":
			delete(next, id)
		case id == posted.Session:
		case now.Sub(session.prompted) < legacyStateLife: // still at work
			session.Timestamp, session.posted = seconds, now
			next[id] = session
		case now.Sub(session.posted) > legacyStateLife || seconds-session.Timestamp > legacyStateLife.Seconds():
			delete(next, id)
		}
	}
	return next
}
