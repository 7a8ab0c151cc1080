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
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"peon/internal/process"
	"peon/transport"
)

const (
	// connectDeadline is short, so that a try made during an outage does not outlast it by much.
	connectDeadline = 3500 * time.Millisecond
	maxJumps        = 8
)

// errNeedsSystemSSH means that the built-in client cannot serve this host, though the system's ssh may.
var errNeedsSystemSSH = errors.New("the built-in SSH client cannot be used")

// ErrHostKey means that known_hosts does not vouch for the host. Nothing was sent to it.
var ErrHostKey = errors.New("host key refused")

// A login is a connection to a host, with those that lead to it.
type login struct {
	*ssh.Client
	under  []io.Closer
	jumps  int
	farEnd io.Writer
}

func (l *login) Close() error {
	for _, connection := range l.under {
		connection.Close()
	}
	return nil
}

// logIn connects as ssh would. The connection ends with ctx.
func logIn(ctx context.Context, route transport.Route) (*login, error) {
	t, err := resolve(ctx, route, route.Target)
	if err != nil {
		return nil, err
	}
	l := new(login)
	if err := l.reach(ctx, route, t); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// reach logs in to t, through its jump hosts if this is the first hop.
func (l *login) reach(ctx context.Context, route transport.Route, t target) error {
	if jumps := t.get("proxyjump"); jumps != "" && l.Client == nil {
		for hop := range strings.SplitSeq(jumps, ",") {
			if l.jumps++; l.jumps > maxJumps {
				return refusal{errors.New("ProxyJump goes round in a circle")}
			}
			destination, flags := jumpDestination(hop)
			jump, err := resolve(ctx, route, destination, flags...)
			if err == nil {
				err = l.reach(ctx, route, jump)
			}
			if err != nil {
				return err
			}
		}
	}
	conn, err := l.connect(ctx, route, t)
	if err != nil {
		return err
	}
	l.under = append(l.under, conn)
	context.AfterFunc(ctx, func() { conn.Close() })
	l.Client, err = authenticate(conn, route, t)
	return err
}

func (l *login) connect(ctx context.Context, route transport.Route, t target) (net.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, connectDeadline)
	defer cancel()
	if l.Client != nil {
		return l.DialContext(dialing, "tcp", t.address())
	}
	if t.get("proxycommand") == "" {
		return new(net.Dialer).DialContext(dialing, "tcp", t.address())
	}
	c, err := startChild(func(ctx context.Context) *exec.Cmd {
		cmd := process.Shell(ctx, t.expand(t.get("proxycommand")))
		cmd.Env = environment(route)
		return cmd
	})
	if err != nil {
		return nil, err
	}
	return proxyConn{pipes: pipes{c.out, c.in, c.close}}, nil
}

// A proxyConn is a ProxyCommand's streams. The SSH library sets no deadlines, and only passes the addresses along.
type proxyConn struct {
	pipes
	noDeadlines
}

type noDeadlines struct{}

func (noDeadlines) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (noDeadlines) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (noDeadlines) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (noDeadlines) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (noDeadlines) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

func authenticate(conn net.Conn, route transport.Route, t target) (*ssh.Client, error) {
	check, algorithms, err := t.hostKeyCheck()
	if err != nil {
		return nil, err
	}
	keyring := dialAgent(t.agentSocket(route))
	if keyring != nil {
		defer keyring.Close()
	}
	signers := t.signers(keyring)
	if len(signers) == 0 {
		return nil, fmt.Errorf("%w: it has no key for %s", errNeedsSystemSSH, t.alias)
	}
	// Until the server has shown its key, a stall is the network's. After that it may be an agent asking its user.
	late := time.AfterFunc(10*time.Second, func() { conn.Close() })
	defer late.Stop()
	verdict := make(chan error, 1)
	client, channels, requests, err := ssh.NewClientConn(conn, t.knownAs(), &ssh.ClientConfig{
		User: t.get("user"), Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}, HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			err := check(host, remote, key)
			select {
			case verdict <- err:
				late.Reset(setupDeadline)
			default: // keys are exchanged again from time to time
			}
			return err
		},
	})
	if err == nil {
		return ssh.NewClient(client, channels, requests), nil
	}
	if _, mismatched := errors.AsType[*ssh.AlgorithmNegotiationError](err); mismatched {
		return nil, refusal{fmt.Errorf("%s offers no host key or cipher that is known for it; check it with \"ssh %s\"", t.alias, t.alias)}
	}
	select {
	case keyErr := <-verdict:
		return nil, loginFailure(t, keyErr, err)
	default:
		return nil, err
	}
}

func loginFailure(t target, keyErr, err error) error {
	listed, _ := errors.AsType[*knownhosts.KeyError](keyErr)
	_, inNetwork := errors.AsType[net.Error](err)
	switch {
	case listed != nil && len(listed.Want) > 0:
		return refusal{fmt.Errorf(`%w: that of %s has changed from the one at %s:%d; if you expected that, mend that line and run "peon hosts add" again`,
			ErrHostKey, t.alias, listed.Want[0].Filename, listed.Want[0].Line)}
	case keyErr != nil && t.get("userknownhostsfile") == os.DevNull:
		return refusal{fmt.Errorf(`%w: your ssh config keeps no known_hosts for %s; to go by ssh's own settings, add it with --via 'ssh %[2]s'`, ErrHostKey, t.alias)}
	case keyErr != nil:
		return refusal{fmt.Errorf(`%w: %s is not in known_hosts (%w); run "ssh %s" once and check its key`, ErrHostKey, t.alias, keyErr, t.alias)}
	case inNetwork || errors.Is(err, io.EOF):
		return err
	default:
		return fmt.Errorf("%w: %s refused its keys", errNeedsSystemSSH, t.alias)
	}
}

// openForward has sshd listen on a fresh socket. The far end removes it when the login closes.
func (l *login) openForward(route transport.Route, relay transport.Fingerprint) (net.Listener, error) {
	late := time.AfterFunc(setupDeadline, func() { l.Close() })
	defer late.Stop()
	session, err := l.NewSession()
	if err != nil {
		return nil, err
	}
	var stderr Tail
	session.Stderr = &stderr
	in, inErr := session.StdinPipe()
	out, outErr := session.StdoutPipe()
	if err := cmp.Or(inErr, outErr, session.Start("sh")); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(in, farEndScript(route, relay)); err != nil {
		return nil, err
	}
	socket, err := readGreeting(bufio.NewReader(out))
	if err != nil {
		if _, exited := errors.AsType[*ssh.ExitError](session.Wait()); exited {
			return nil, refusal{fmt.Errorf(`peon does not start on the host (%s); run "peon hosts add" again`, stderr.LastLine())}
		}
		return nil, err
	}
	listener, err := l.ListenUnix(socket)
	if err != nil {
		if l.check(false) != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w: the host forbids forwarding", errNeedsSystemSSH)
	}
	go func() { // it ends with the login, and ends the login if the far end is killed
		_ = session.Wait()
		l.Close()
	}()
	l.farEnd = in
	_, err = fmt.Fprintln(in, sayForward)
	return listener, err
}

func (l *login) check(wake bool) error {
	if wake {
		fmt.Fprintln(l.farEnd, sayForward)
	}
	_, _, err := l.SendRequest("keepalive@openssh.com", true, nil) // a healthy server answers no
	return err
}

// forward serves a tunnel over the built-in client's reverse forward.
func forward(ctx context.Context, route transport.Route, relay transport.Fingerprint, serve serveFunc, alive aliveFunc) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l, err := logIn(ctx, route)
	if err != nil {
		return err
	}
	defer l.Close()
	listener, err := l.openForward(route, relay)
	if err != nil {
		return err
	}
	return carryLinks(ctx, listener, l, CarrierSSH, l.check, serve, alive)
}

// TryLogin returns why the built-in client cannot log in to the route's host, or nil.
func TryLogin(ctx context.Context, route transport.Route) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l, err := logIn(ctx, route)
	if err == nil {
		l.Close()
	}
	return err
}
