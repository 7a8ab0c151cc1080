package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"peon/internal/config"
	"peon/internal/damage"
	"peon/internal/event"
	"peon/internal/health"
	"peon/internal/ipc"
	"peon/internal/process"
	"peon/remote/agents"
	"peon/transport"
)

func (f *Forwarder) health(asker transport.Fingerprint) (health.Report, error) {
	now, pause := f.Now(), config.ReadPause(f.Paths)
	report := health.Report{Paused: pause.Active(now), PauseFor: pause.Left(now), Muted: agents.Muted(f.Paths.Home)}
	if f.spoolFailed.Swap(false) {
		if err := CheckSpool(f.Paths); err != nil {
			report.Problem = err.Error()
			f.spoolFailed.Store(true)
		}
	}
	var files []string
	for _, finding := range damage.Survey(f.Paths) {
		files = append(files, finding.Text)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	report.Files = event.Line(strings.Join(append(files, slices.Sorted(maps.Values(f.stuck))...), "; "), event.MaxPath)
	report.Dropped, report.Answerable = f.box.Dropped, f.answers.allowed.Names(asker)
	if f.problem != nil {
		report.Problem = f.problem.Error()
	}
	return report, nil
}

// OnSilence calls changed when this machine's pause or mute file changes, until ctx ends. It is for a process that outlives
// the forwarder, since neither file needs a command of peon's to make it.
func OnSilence(ctx context.Context, paths config.Paths, changed func()) {
	pause, muted := config.ReadPause(paths), agents.Muted(paths.Home)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(patrolInterval):
		}
		wasPause, wasMuted := pause, muted
		pause, muted = config.ReadPause(paths), agents.Muted(paths.Home)
		if pause.On != wasPause.On || !pause.Until.Equal(wasPause.Until) || muted != wasMuted {
			changed()
		}
	}
}

// checkAgents runs this machine's doctor in a process of its own, since that stands on this package.
func checkAgents(ctx context.Context, _ ipc.None) (json.RawMessage, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, health.AgentsCommand)
	process.Hide(cmd)
	findings, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("peon %s: %w", health.AgentsCommand, err)
	}
	return findings, nil
}
