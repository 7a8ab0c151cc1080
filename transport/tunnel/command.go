package tunnel

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/kballard/go-shellquote"
	"golang.org/x/net/netutil"

	"peon/internal/ipc"
	"peon/internal/process"
	"peon/transport"
)

// maxStreams bounds the connections that one tunnel carries at once.
const maxStreams = 16

// Shell returns the command that gives a POSIX shell on the host.
//
// Commands differ in whether the words after them pass through another shell, as ssh's do and docker's do not. So the
// only word is "sh", and what it is to run comes on its input: see Script.
func Shell(ctx context.Context, route transport.Route, interactive bool) *exec.Cmd {
	argv := route.Command
	if argv == nil {
		argv = slices.Concat([]string{"ssh", "-T", "-e", "none"}, sshFlags(route), []string{
			"-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o", "PermitLocalCommand=no", "-o", "ConnectTimeout=10",
		})
		if !interactive {
			argv = append(argv, "-o", "BatchMode=yes", "-o", "ControlMaster=no", "-o", "ForwardAgent=no", "-o", "ForwardX11=no")
		}
		argv = append(argv, "--", route.Target)
	}
	return command(ctx, route, append(slices.Clone(argv), "sh")...)
}

// Script returns the input that makes a Shell print StartMark and run script. Whatever is written after the mark has
// been read reaches the script's own input; anything sooner, the shell may swallow.
func Script(script string) string {
	return "{ printf '\\n%s\\n' " + StartMark + "\n" + script + "\n}; exit\n"
}

// StartMark is the line that a Script prints first.
const StartMark = "peon-shell-ready"

func sshFlags(route transport.Route) []string {
	if route.SSHConfig == "" {
		return nil
	}
	return []string{"-F", route.SSHConfig}
}

// command gives a program the PATH and the agent that the user had when adding the host, where the relay has less.
func command(ctx context.Context, route transport.Route, argv ...string) *exec.Cmd {
	program := argv[0]
	if _, err := exec.LookPath(program); err != nil {
		for _, dir := range filepath.SplitList(route.Path) {
			if found, err := exec.LookPath(filepath.Join(dir, argv[0])); err == nil && program == argv[0] {
				program = found
			}
		}
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	process.Hide(cmd)
	cmd.Env, cmd.WaitDelay = environment(route), time.Second
	return cmd
}

func environment(route transport.Route) []string {
	env := append(os.Environ(), "WSL_UTF8=1") // wsl.exe writes its own errors in UTF-16 otherwise
	if route.Path != "" {
		env = append(env, "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+route.Path)
	}
	if socket := agentSocket(route); socket != "" {
		env = append(env, "SSH_AUTH_SOCK="+socket)
	}
	return env
}

func agentSocket(route transport.Route) string {
	if _, err := os.Stat(route.AgentSocket); err == nil {
		return route.AgentSocket
	}
	return os.Getenv("SSH_AUTH_SOCK")
}

func farEndScript(route transport.Route, relay transport.Fingerprint) string {
	return Script("exec " + shellquote.Join(route.Binary, Command, string(relay)))
}

// A child is a running command whose streams are a connection.
type child struct {
	in      io.WriteCloser
	out     *os.File
	stderr  Tail
	ended   chan struct{}
	kill    context.CancelFunc
	closing sync.Once
}

// startChild runs what prepare returns. The command ends when the child is closed, and not before.
func startChild(prepare func(context.Context) *exec.Cmd) (*child, error) {
	ctx, kill := context.WithCancel(context.Background())
	cmd, c := prepare(ctx), &child{ended: make(chan struct{}), kill: kill}
	out, written, err := os.Pipe()
	if err != nil {
		kill()
		return nil, err
	}
	defer written.Close()
	c.out, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, written, &c.stderr, time.Second
	if c.in, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		out.Close()
		return nil, err
	}
	go func() {
		defer close(c.ended)
		_ = cmd.Wait()
	}()
	return c, nil
}

// close gives the far end a moment to see its input end and clean up, before killing the command.
func (c *child) close() {
	c.closing.Do(func() {
		c.in.Close()
		select {
		case <-c.ended:
		case <-time.After(300 * time.Millisecond):
		}
		c.kill()
		<-c.ended
		c.out.Close()
	})
}

// A Tail keeps the end of what a program prints.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	const kept = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(data), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}

// LastLine is where programs say why they failed.
func (t *Tail) LastLine() string {
	text := t.String()
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

// bridge serves a tunnel over a command's streams.
func bridge(ctx context.Context, route transport.Route, relay transport.Fingerprint, serve serveFunc, alive aliveFunc) error {
	c, err := startChild(func(ctx context.Context) *exec.Cmd { return Shell(ctx, route, false) })
	if err != nil {
		return err
	}
	defer c.close()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, c.close)

	late := time.AfterFunc(setupDeadline, func() { end(errors.New("the host did not answer")) })
	in := bufio.NewReader(c.out)
	if _, err = io.WriteString(c.in, farEndScript(route, relay)); err == nil {
		if _, err = readGreeting(in); err == nil {
			_, err = fmt.Fprintln(c.in, sayBridge)
		}
	}
	if late.Stop(); err != nil {
		c.close()
		return commandFailure(route, cmp.Or(c.stderr.LastLine(), cmp.Or(context.Cause(ctx), errors.New("the command ended")).Error()))
	}
	streams, err := yamux.Server(pipes{in, c.in, c.close}, muxSettings())
	if err != nil {
		return err
	}
	return carryLinks(ctx, streams, streams, CarrierOf(route), func(wake bool) error {
		if wake { // a stream from this end means only that
			if stream, err := streams.Open(); err == nil {
				stream.Close()
			}
		}
		_, err := streams.Ping()
		return err
	}, serve, alive)
}

// commandFailure has only words to go by: ssh exits 255 whether it was refused or could not connect.
func commandFailure(route transport.Route, said string) error {
	err := errors.New(said)
	for _, sign := range []string{"Permission denied", "Host key verification failed", "authentication failures", "not found", "No such file"} {
		if route.Command == nil && strings.Contains(said, sign) {
			return refusal{fmt.Errorf(`%w; when "ssh %s" works, run "peon hosts add" again`, err, route.Target)}
		}
	}
	return err
}

// carryLinks serves what comes to listener for as long as check says that the connection under it is alive.
func carryLinks(ctx context.Context, listener net.Listener, connection io.Closer, carrier string, check checkFunc, serve serveFunc, alive aliveFunc) error {
	ctx, end := context.WithCancelCause(ctx)
	var accepting sync.WaitGroup
	defer accepting.Wait()
	defer end(nil)
	defer connection.Close() // first, since closing anything on a dead connection would wait for it
	accepting.Go(func() {
		defer end(errors.New("the connection closed"))
		ipc.Accept(ctx, netutil.LimitListener(listener, maxStreams), func(conn net.Conn) { serve(ctx, conn, carrier) })
	})
	return watch(ctx, carrier, check, alive)
}
