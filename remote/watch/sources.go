package watch

import (
	"bufio"
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A source is where one agent keeps its sessions, and how to read them.
type source struct {
	folder    string
	patterns  []string
	quiet     time.Duration
	sessionID func(path string) string
	// follow starts on a file. One that is old was there before the watcher, and its past is no news.
	follow func(path string, old bool) follower
}

func sources(home string) map[string]source {
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	return map[string]source{
		"amp":  {filepath.Join(data, "amp", "threads"), []string{"T-*.json"}, time.Second, fileStem, followAmp},
		"kimi": {filepath.Join(home, ".kimi", "sessions"), []string{"*/*/wire.jsonl"}, time.Second, folderName, followKimi},
		"antigravity": {
			filepath.Join(home, ".gemini"),
			[]string{"antigravity*/conversations/*.pb", "antigravity*/conversations/*.db", "antigravity*/conversations/*.db-wal"},
			25 * time.Second, fileStem, followOpaque,
		},
		"trae": {filepath.Join(home, ".trae", "sessions"), []string{"*.json"}, 3 * time.Second, fileStem, followOpaque},
	}
}

func fileStem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func folderName(path string) string { return filepath.Base(filepath.Dir(path)) }

// An opaqueFile cannot be read, so a turn is a run of changes.
type opaqueFile struct{ greeted, working bool }

func followOpaque(_ string, old bool) follower { return &opaqueFile{greeted: old} }

func (f *opaqueFile) changed(string) []notice {
	switch {
	case !f.greeted:
		f.greeted = true
		return []notice{{Name: "SessionStart"}}
	case !f.working:
		f.working = true
		return []notice{{Name: "UserPromptSubmit", guessed: true}}
	}
	return nil
}

func (f *opaqueFile) rested() []notice {
	if !f.working {
		return nil
	}
	f.working = false
	return []notice{{Name: "Stop"}}
}

// An ampThread is one JSON document, rewritten at every change.
type ampThread struct {
	greeted  bool
	prompts  int
	ending   notice // of the turn, if the thread's last message is one
	messages int
	reported int // how many messages there were at the last ending
}

func followAmp(path string, old bool) follower {
	t := &ampThread{}
	if old {
		t.changed(path)
		t.rested()
	}
	return t
}

func (t *ampThread) changed(path string) (notices []notice) {
	t.ending = notice{}
	data, err := os.ReadFile(path)
	if err != nil || !json.Valid(data) { // caught in mid-write; another change follows
		return nil
	}
	thread := gjson.ParseBytes(data)
	if thread.Get("mainThreadID").Exists() { // a subagent's
		return nil
	}
	about := func(name string) notice {
		n := notice{Name: name, Title: strings.Clone(thread.Get("title").Str)}
		if uri, err := url.Parse(thread.Get("env.initial.trees.0.uri").Str); err == nil {
			n.Dir = strings.Clone(uri.Path)
		}
		return n
	}
	if !t.greeted {
		t.greeted, notices = true, append(notices, about("SessionStart"))
	}
	messages, prompts := thread.Get("messages").Array(), 0
	for _, message := range messages {
		if message.Get("role").Str == "user" && message.Get(`content.#(type=="text")`).Exists() {
			prompts++
		}
	}
	if prompts > t.prompts {
		notices = append(notices, about("UserPromptSubmit"))
	}
	t.prompts, t.messages = prompts, len(messages)
	if len(messages) < t.reported { // an earlier prompt was edited, and the rest dropped
		t.reported = 0
	}
	if len(messages) > 0 {
		if name, reply := ampEnding(messages[len(messages)-1]); name != "" {
			t.ending = about(name)
			t.ending.Reply = strings.Clone(reply)
		}
	}
	return notices
}

// ampEnding returns the event that a thread's last message amounts to, if it ends the turn.
func ampEnding(message gjson.Result) (name, reply string) {
	texts := message.Get(`content.#(type=="text")#.text`).Array()
	switch state := message.Get("state.type").Str; {
	case message.Get("role").Str != "assistant" || state == "streaming":
	case state == "cancelled":
		return "Interrupt", ""
	case state == "error":
		return "StopFailure", message.Get("state.error.message").Str
	case len(texts) > 0 && !message.Get(`content.#(type=="tool_use")`).Exists():
		return "Stop", texts[len(texts)-1].Str
	}
	return "", ""
}

func (t *ampThread) rested() []notice {
	ending := t.ending
	if t.ending = (notice{}); ending.Name == "" || t.messages == t.reported {
		return nil
	}
	t.reported = t.messages
	return []notice{ending}
}

// A kimiWire is a log that grows by one JSON line for each thing that happens.
type kimiWire struct {
	greeted bool
	offset  int64
}

func followKimi(path string, old bool) follower {
	wire := &kimiWire{greeted: old}
	if info, err := os.Stat(path); err == nil && old {
		wire.offset = info.Size()
	}
	return wire
}

func (w *kimiWire) changed(path string) (notices []notice) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	if size < w.offset { // the session was cleared
		w.offset = 0
	}
	dir := kimiProject(path)
	if !w.greeted {
		w.greeted, notices = true, append(notices, notice{Name: "SessionStart", Dir: dir})
	}
	names := map[string]string{"TurnBegin": "UserPromptSubmit", "TurnEnd": "Stop", "CompactionBegin": "PreCompact", "StepInterrupted": "Interrupt"}
	for lines := bufio.NewReader(io.NewSectionReader(file, w.offset, size-w.offset)); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil { // a line without its end is read again when it has one
			return notices
		}
		w.offset += int64(len(line))
		if name := names[gjson.GetBytes(line, "message.type").Str]; name != "" {
			notices = append(notices, notice{Name: name, Dir: dir})
		}
	}
}

func (*kimiWire) rested() []notice { return nil }

// kimiProject finds the working directory whose digest names the folder of a session's folder.
func kimiProject(wire string) string {
	project := filepath.Dir(filepath.Dir(wire))
	index, _ := os.ReadFile(filepath.Join(project, "..", "..", "kimi.json"))
	for _, dir := range gjson.GetBytes(index, "work_dirs.#.path").Array() {
		if sum := md5.Sum([]byte(dir.Str)); hex.EncodeToString(sum[:]) == filepath.Base(project) {
			return dir.Str
		}
	}
	return ""
}
