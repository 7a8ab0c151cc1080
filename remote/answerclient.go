package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"peon/internal/config"
	"peon/internal/event"
	"peon/internal/ipc"
	"peon/internal/process"
	"peon/internal/wait"
	"peon/remote/hook"
	"peon/remote/internal/outbox"
	"peon/remote/internal/rules"
)

// Show returns one of this machine's own requests whole or, with no id, a session's last reply.
func Show(ctx context.Context, paths config.Paths, target wait.Target) (request wait.Request, err error) {
	ctx, cancel := context.WithTimeout(ctx, WaitDeadline)
	defer cancel()
	err = callForwarder(ctx, paths, methodShow, target, &request)
	return request, err
}

// Answer answers one of this machine's own requests.
func Answer(ctx context.Context, paths config.Paths, a wait.Answer) wait.Outcome {
	return SubmitAnswer(ctx, paths, paths.Socket(hook.Doorbell), methodAnswer, a, time.Now())
}

// SubmitAnswer gives the daemon at socket an answer that the person gave at that time, once, and waits until it has
// arrived or never can.
func SubmitAnswer(ctx context.Context, paths config.Paths, socket, method string, a wait.Answer, given time.Time) (outcome wait.Outcome) {
	if err := RefuseAgents(ctx, paths); err != nil {
		return wait.Refuse(err.Error())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wait.Patience)
	defer cancel()
	err := ipc.Call(ctx, socket, method, wait.Submission{Answer: a, StartBy: given.Add(wait.StartWithin)}, &outcome)
	switch _, refused := errors.AsType[ipc.Refusal](err); {
	case errors.Is(err, ipc.ErrNotRunning):
		return wait.Refuse("peon is not running on this machine")
	case refused:
		return wait.Refuse(err.Error())
	case err != nil:
		<-ctx.Done() // it may have been sent on just before the daemon died
		return wait.Outcome{Result: wait.Unknown, Reason: "peon's daemon on this machine did not say"}
	}
	return outcome
}

// RefuseAgents returns an error if this process runs beneath an agent that peon knows. That stops a mistake, and not an
// attacker, who can leave the process tree.
func RefuseAgents(ctx context.Context, paths config.Paths) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var running map[int]string
	if ipc.Call(ctx, paths.Socket(hook.Doorbell), methodAgents, nil, &running) != nil {
		state, _ := outbox.Read(outboxFile(paths))
		running = agentProcesses(slices.Collect(maps.Values(state.Sessions)))
	}
	for _, ancestor := range process.Ancestors(os.Getpid()) {
		if agent, known := running[ancestor.PID]; known {
			return fmt.Errorf("this command runs beneath %s (process %d), and agents do not answer; run it in a terminal of your own",
				event.AgentLabel(agent), ancestor.PID)
		}
	}
	return nil
}

func agentProcesses(sessions []*rules.Session) map[int]string {
	running := map[int]string{}
	for _, session := range sessions {
		running[session.Location.PID], running[session.Sources.DaemonPID] = session.Agent, session.Agent
	}
	delete(running, 0)
	return running
}

// localAnswerMethods are those by which this machine's own commands show and answer its requests.
func (f *Forwarder) localAnswerMethods() ipc.Methods {
	return ipc.Methods{
		methodShow: ipc.Handle(func(_ context.Context, target wait.Target) (wait.Request, error) {
			return f.show(f.identity.Fingerprint, target)
		}),
		methodAnswer: ipc.Handle(func(ctx context.Context, s wait.Submission) (wait.Outcome, error) {
			return f.answerHere(ctx, s.Answer, s.StartBy), nil
		}),
		methodAgents: ipc.Handle(func(ctx context.Context, _ ipc.None) (map[int]string, error) {
			f.drain(ctx)
			f.mu.Lock()
			defer f.mu.Unlock()
			return agentProcesses(slices.Collect(maps.Values(f.box.Sessions))), nil
		}),
	}
}
