package provision

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"

	"peon/internal/event"
	"peon/transport/tunnel"
)

// stepDeadline allows for a slow upload, and for a person typing a passphrase.
const stepDeadline = 10 * time.Minute

// run runs a shell script on the host. input, if not nil, is the script's own input.
func (j *Job) run(ctx context.Context, script string, input io.Reader, output io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, stepDeadline)
	defer cancel()
	cmd := tunnel.Shell(ctx, j.Route, j.Interactive)
	var stderr, preamble tunnel.Tail
	cmd.Stderr = &stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return fmt.Errorf("%w; install it, or put it on PATH", err)
	}
	_, _ = io.WriteString(in, tunnel.Script(script)) // if the command has failed already, Wait says how
	var feeding sync.WaitGroup
	started, lines := false, bufio.NewScanner(out)
	for lines.Scan() {
		if started {
			fmt.Fprintln(output, lines.Text())
		} else if started = strings.TrimSpace(lines.Text()) == tunnel.StartMark; started {
			feeding.Go(func() {
				if input != nil {
					_, _ = io.Copy(in, input)
				}
				in.Close()
			})
		} else {
			fmt.Fprintln(&preamble, lines.Text()) // where wsl.exe says why it failed
		}
	}
	if lines.Err() != nil {
		cancel()
	}
	err := cmd.Wait()
	feeding.Wait()
	said := event.Line(strings.TrimPrefix(stderr.LastLine(), "peon: "), event.MaxText)
	switch {
	case !started && j.Route.Command != nil:
		return fmt.Errorf("%q gave no shell: %s; it must run the words after it on the host and pass its input on, as \"docker exec -i NAME\" does",
			shellquote.Join(j.Route.Command...), cmp.Or(said, event.Line(preamble.String(), event.MaxText), "it printed nothing"))
	case !started:
		return fmt.Errorf("cannot log in to %s: %s; make \"ssh %[1]s\" work first", j.Route.Target, cmp.Or(said, "ssh printed nothing"))
	case err != nil:
		return errors.New("on the host: " + cmp.Or(said, err.Error()))
	}
	return nil
}

// peon runs the host's peon, and shows what it prints.
func (j *Job) peon(ctx context.Context, input io.Reader, args ...string) error {
	return j.run(ctx, "exec "+shellquote.Join(append([]string{j.Route.Binary}, args...)...), input, indented{j.Progress})
}

// indented shows a host's lines under the step that caused them, as text that no terminal will act on.
type indented struct{ io.Writer }

func (w indented) Write(line []byte) (int, error) {
	if len(bytes.TrimSpace(line)) > 0 {
		fmt.Fprintln(w.Writer, " ", event.Line(string(line), event.MaxPath))
	}
	return len(line), nil
}
