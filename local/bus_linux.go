package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/godbus/dbus/v5"

	"peon/internal/disk"
)

// dialSessionBus connects to the bus of the user's desktop. It never launches one.
func dialSessionBus(ctx context.Context) (*dbus.Conn, error) {
	address := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	dir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	if address == "" && disk.Exists(dir) {
		address = "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus"))
	}
	if address == "" {
		return nil, errors.New("no desktop session: DBUS_SESSION_BUS_ADDRESS is not set; start the relay from your desktop")
	}
	conn, err := dialBus(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("no desktop session bus: %w", err)
	}
	return conn, nil
}

// dialBus bounds the handshake by ctx. The connection outlives it.
func dialBus(ctx context.Context, address string) (*dbus.Conn, error) {
	conn, err := dbus.Dial(address, dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err = conn.Auth([]dbus.Auth{dbus.AuthExternal(fmt.Sprint(os.Geteuid()))}); err == nil {
		err = conn.Hello()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// A busQuestion is a method call that only some desktops answer.
type busQuestion struct {
	service string
	path    dbus.ObjectPath
	method  string
	args    []any
}

func busProperty(service string, path dbus.ObjectPath, owner, name string) busQuestion {
	return busQuestion{service, path, "org.freedesktop.DBus.Properties.Get", []any{owner, name}}
}

// ask stores the answer, and reports whether there was one. It starts no service.
func (q busQuestion) ask(ctx context.Context, conn *dbus.Conn, answer any) bool {
	return conn.Object(q.service, q.path).CallWithContext(ctx, q.method, dbus.FlagNoAutoStart, q.args...).Store(answer) == nil
}

// anySaysYes puts questions to the bus, and also reports whether anyone answered at all.
func anySaysYes(ctx context.Context, conn *dbus.Conn, questions ...busQuestion) (yes, answered bool) {
	for _, q := range questions {
		answered = q.ask(ctx, conn, &yes) || answered
		if yes {
			break
		}
	}
	return yes, answered
}
