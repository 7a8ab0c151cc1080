package local

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"peon/internal/config"
	"peon/internal/rig"
)

func withButtons(body string) Banner {
	return Banner{Key: "session", Title: "app", Body: body, Urgency: Critical, Buttons: [3]Button{
		{"yes", `Allow, "now"`, true}, {"no", "Deny", false}, {"session", "Open", false},
	}}
}

func TestAButtonThatGrantsNeedsRoomForTheWholeBody(t *testing.T) {
	for body, want := range map[string]int{
		"Bash: ls\nin /app": 3, strings.Repeat("x", 20): 3, strings.Repeat("x", 21): 2, strings.Repeat("W", 11): 2, "a\nb\nc": 2,
		"xxxxxx xxxxxx xxxxxx": 2, "\ufdfd\ufdfd\ufdfd": 2,
	} {
		if got := len(withButtons(body).buttonsWithin(2, 10)); got != want {
			t.Errorf("%q: %d buttons", body, got)
		}
	}
}

func TestEachMacBannerReportsItsButton(t *testing.T) {
	standard := config.Defaults()
	standard.Style = "standard"
	const record = `printf '%s\n' "$@" >"$0.log"; `
	for program, c := range map[string]struct {
		script, given string
		settings      config.Settings
	}{
		"osascript":         {record + "echo shown; echo button 1", `"buttons":["Allow, \"now\"","Deny","Open"],"parent":`, config.Defaults()},
		"terminal-notifier": {`[ "$1" = -version ] && exec echo terminal-notifier 3.0.0; ` + record + "echo 2. Deny", "-action\n1. Allow， \"now\",2. Deny,3. Open", standard},
		"alerter":           {record + "echo 2. Deny", "--actions=1. Allow， \"now\",2. Deny,3. Open", standard},
	} {
		t.Run(program, func(t *testing.T) {
			dir, pressed := standIns(t, map[string]string{program: c.script}), make(chan string, 1)
			banners := bannersOn(aMac.screen(func(key string) { pressed <- key }))
			defer banners.Close()
			rig.Check(t, banners.Show(t.Context(), withButtons("Bash: ls"), c.settings))
			if key := receive(t, pressed); key != "no" {
				t.Errorf("pressed %q", key)
			}
			rig.Contains(t, rig.ReadFile(t, filepath.Join(dir, program+".log")), c.given)
		})
	}
}

func TestAToastReportsItsButton(t *testing.T) {
	dir := standIns(t, map[string]string{"powershell.exe": `echo "$PEON_DATA" | base64 -d >"$0.log"; grep -q '"action"' "$0.log" && echo shown && echo button 0`})
	pressed := make(chan string, 1)
	banners := bannersOn(newWSL("powershell.exe").screen(func(key string) { pressed <- key }))
	defer banners.Close()
	rig.Check(t, banners.Show(t.Context(), withButtons(strings.Repeat("long ", 60)), config.Defaults()))
	if key := receive(t, pressed); key != "no" {
		t.Errorf("the first button of a toast that is too long to allow is %q", key)
	}
	var asked toast
	var shown struct {
		Actions []struct {
			Content   string `xml:"content,attr"`
			Arguments string `xml:"arguments,attr"`
		} `xml:"actions>action"`
	}
	rig.Check(t, json.Unmarshal([]byte(rig.ReadFile(t, filepath.Join(dir, "powershell.exe.log"))), &asked))
	rig.Check(t, xml.Unmarshal([]byte(asked.XML), &shown))
	if got := fmt.Sprint(shown.Actions); got != "[{Deny button 0} {Open button 1}]" {
		t.Error(got)
	}
}
