package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/screensaver"
	"github.com/jezek/xgb/xproto"
)

var errNoDisplay = errors.New("no display: DISPLAY is not set")

// x11Turns bounds the goroutines that a frozen X server can hold, since the library's calls have no deadline.
var x11Turns = make(chan struct{}, 4)

type x11 struct {
	conn *xgb.Conn
	root xproto.Window
}

// withX11 runs one task on a connection of its own.
func withX11[T any](ctx context.Context, task func(x11) (T, error)) (none T, err error) {
	if os.Getenv("DISPLAY") == "" {
		return none, errNoDisplay
	}
	select {
	case x11Turns <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	var result T
	done := make(chan error, 1)
	go func() {
		defer func() {
			if recover() != nil { // the library's way with a server that leaves mid-reply
				done <- errors.New("the X server went away")
			}
			<-x11Turns
		}()
		xgb.Logger.SetOutput(io.Discard)
		conn, err := xgb.NewConn()
		if err == nil {
			defer conn.Close()
			result, err = task(x11{conn, xproto.Setup(conn).DefaultScreen(conn).Root})
		}
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, fmt.Errorf("the X server: %w", ctx.Err())
	}
}

func (x x11) idle() (time.Duration, error) {
	// screensaver.Init would write to tables that other connections are reading.
	const name = "MIT-SCREEN-SAVER"
	extension, err := xproto.QueryExtension(x.conn, uint16(len(name)), name).Reply()
	if err != nil || !extension.Present {
		return 0, errors.New("the X server does not tell idle time")
	}
	x.conn.ExtLock.Lock()
	x.conn.Extensions[name] = extension.MajorOpcode
	x.conn.ExtLock.Unlock()
	info, err := screensaver.QueryInfo(x.conn, xproto.Drawable(x.root)).Reply()
	if err != nil {
		return 0, err
	}
	return time.Duration(info.MsSinceUserInput) * time.Millisecond, nil
}

func (x x11) atom(name string) xproto.Atom {
	reply, err := xproto.InternAtom(x.conn, false, uint16(len(name)), name).Reply()
	if err != nil {
		return xproto.AtomNone
	}
	return reply.Atom
}

func (x x11) property(of xproto.Window, name xproto.Atom) []byte {
	reply, err := xproto.GetProperty(x.conn, false, of, name, xproto.GetPropertyTypeAny, 0, 1024).Reply()
	if err != nil || reply == nil {
		return nil
	}
	return reply.Value
}

func (x x11) number(of xproto.Window, name xproto.Atom) uint32 {
	if value := x.property(of, name); len(value) >= 4 {
		return xgb.Get32(value)
	}
	return 0
}

func (x x11) windows() (windows []window, err error) {
	// The first two are UTF-8. The last may be in an older encoding, which is right for ASCII at least.
	pid, titles := x.atom("_NET_WM_PID"), []xproto.Atom{x.atom("_NET_WM_NAME"), x.atom("_NET_WM_VISIBLE_NAME"), xproto.AtomWmName}
	front := x.number(x.root, x.atom("_NET_ACTIVE_WINDOW"))
	for list := x.property(x.root, x.atom("_NET_CLIENT_LIST")); len(list) >= 4; list = list[4:] {
		id := xproto.Window(xgb.Get32(list))
		w := window{handle: uint64(id), x11: uint64(id), pid: int(x.number(id, pid)), front: uint32(id) == front}
		for i := 0; i < len(titles) && w.title == ""; i++ {
			w.title = string(x.property(id, titles[i]))
		}
		windows = append(windows, w)
	}
	return windows, nil
}

// raise asks as a pager would, which window managers obey without their guard against stolen focus.
func (x x11) raise(w window) error {
	const fromPager, everyWorkspace = 2, 0xffffffff
	id := xproto.Window(w.handle)
	if workspace := x.property(id, x.atom("_NET_WM_DESKTOP")); len(workspace) >= 4 && xgb.Get32(workspace) != everyWorkspace {
		if err := x.tellManager(x.root, "_NET_CURRENT_DESKTOP", xgb.Get32(workspace)); err != nil {
			return err
		}
	}
	return x.tellManager(id, "_NET_ACTIVE_WINDOW", fromPager)
}

func (x x11) tellManager(about xproto.Window, request string, value uint32) error {
	message := xproto.ClientMessageEvent{
		Format: 32, Window: about, Type: x.atom(request), Data: xproto.ClientMessageDataUnionData32New([]uint32{value, 0, 0, 0, 0}),
	}
	const toManager = xproto.EventMaskSubstructureRedirect | xproto.EventMaskSubstructureNotify
	return xproto.SendEventChecked(x.conn, false, x.root, toManager, string(message.Bytes())).Check()
}

type x11Windows struct{}

func (x11Windows) list(ctx context.Context) ([]window, error) { return withX11(ctx, x11.windows) }

func (x11Windows) raise(ctx context.Context, w window) error {
	_, err := withX11(ctx, func(x x11) (struct{}, error) { return struct{}{}, x.raise(w) })
	return err
}
