package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"peon/internal/disk"
	"peon/internal/ipc"
	"peon/relay/internal/hosts"
	"peon/relay/internal/problems"
	"peon/transport"
)

// folderInviteLife is how long a container may take to build. Each token in that time still lasts ten minutes.
const folderInviteLife = 6 * time.Hour

// wantBridges listens and advertises on each container bridge.
func (d *daemon) wantBridges(wanted map[string]func(context.Context)) {
	if !d.launch.Listen.Containers {
		return
	}
	interfaces, _ := net.Interfaces()
	for _, bridge := range interfaces {
		if bridge.Flags&net.FlagUp == 0 || !hosts.IsContainerBridge(bridge.Name) {
			continue
		}
		addresses, _ := bridge.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
				wanted[fmt.Sprint("bridge ", bridge.Index, network)] = func(ctx context.Context) { d.serveBridge(ctx, &bridge, network) }
			}
		}
	}
}

func (d *daemon) serveBridge(ctx context.Context, bridge *net.Interface, network *net.IPNet) {
	ctx, cancel := context.WithCancel(ctx)
	var advertising sync.WaitGroup
	defer advertising.Wait()
	defer cancel()
	at := port(d.launch.Listen)
	advertising.Go(func() {
		if err := transport.Advertise(ctx, bridge, network, at, d.identity.Fingerprint); ctx.Err() == nil {
			d.Log.Info().Err(err).Str("bridge", bridge.Name).Msg("no mDNS; containers can still find the relay as their gateway")
		}
	})
	if ip := net.ParseIP(bind(d.launch.Listen)); ip.IsUnspecified() || ip.Equal(network.IP) {
		<-ctx.Done() // the main listener covers it
		return
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(network.IP.String(), strconv.Itoa(at)))
	d.problems.Set(problems.Sharing, err)
	if err == nil {
		serveHTTP(ctx, networkListener{listener, network}, d.linkRoutes(ctx, "bridge"))
	}
}

// A networkListener turns away callers from outside its network, since Linux accepts for any of its addresses on any
// interface.
type networkListener struct {
	net.Listener
	network *net.IPNet
}

func (l networkListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.network.Contains(conn.RemoteAddr().(*net.TCPAddr).IP) {
			return conn, err
		}
		conn.Close()
	}
}

// ShareFolder prepares dir for a container to mount: the relay listens in it, and keeps a token there until the
// container has paired. A container that pairs with it replaces the one before.
func (c Client) ShareFolder(ctx context.Context, dir string, terms transport.Terms) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	// The container's user may be anyone, so what keeps this machine's other users out is the folder above.
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if !disk.Shielded(filepath.Dir(dir)) {
		return fmt.Errorf("other users could read the token in %s; choose a folder inside one that only you can enter", dir)
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	if _, err := c.Ensure(ctx); err != nil {
		return err
	}
	folder := transport.Folder{Terms: terms, Dir: dir, InviteUntil: time.Now().Add(folderInviteLife)}
	err = transport.UpdateRoster(c.Paths, func(roster *transport.Roster) error {
		others := slices.DeleteFunc(roster.Folders, func(f transport.Folder) bool { return f.Dir == dir || f.Name == terms.Name })
		roster.Folders = append(others, folder)
		return nil
	})
	if err == nil {
		err = c.writeToken(folder)
	}
	return errors.Join(err, c.Refresh(ctx))
}

func (c Client) writeToken(folder transport.Folder) error {
	token, err := c.Invite(folder.Terms)
	if err != nil {
		return err
	}
	// The container can write in this folder, so a link that it left there is replaced, never followed.
	root, err := os.OpenRoot(folder.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	const partial = "." + transport.FolderToken
	_ = root.Remove(partial)
	return errors.Join(root.WriteFile(partial, []byte(token+"\n"), 0o644), root.Chmod(partial, 0o644), root.Rename(partial, transport.FolderToken))
}

func (d *daemon) wantFolders(wanted map[string]func(context.Context)) {
	for _, folder := range d.hosts.Roster().Folders {
		if !disk.Exists(folder.Dir) {
			continue
		}
		wanted["folder "+folder.Dir] = func(ctx context.Context) { d.serveFolder(ctx, folder.Dir) }
		token := filepath.Join(folder.Dir, transport.FolderToken)
		switch info, err := os.Lstat(token); {
		case d.Now().After(folder.InviteUntil):
			if err == nil && !d.stillInviting(folder.Dir) {
				os.Remove(token)
			}
		case err != nil || time.Since(info.ModTime()) > transport.InviteLife/2:
			d.problems.Set(problems.Sharing, Client{d.Paths}.writeToken(folder))
		}
	}
}

// stillInviting reads the roster afresh, because ShareFolder may have just written a token that this relay has not heard of.
func (d *daemon) stillInviting(dir string) bool {
	roster, err := transport.LoadRoster(d.Paths)
	return err != nil || slices.ContainsFunc(roster.Folders, func(f transport.Folder) bool {
		return f.Dir == dir && d.Now().Before(f.InviteUntil)
	})
}

// serveFolder returns if the socket is deleted, so that the relay makes a new one.
func (d *daemon) serveFolder(ctx context.Context, dir string) {
	socket := filepath.Join(dir, transport.FolderSocket)
	os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err == nil {
		defer listener.Close()
		err = openToAll(dir)
	}
	d.problems.Set(problems.Sharing, err)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var accepting sync.WaitGroup
	defer accepting.Wait()
	defer cancel()
	accepting.Go(func() {
		defer cancel()
		ipc.Accept(ctx, netutil.LimitListener(listener, maxConnections), func(conn net.Conn) { d.ServeLink(ctx, conn, "folder") })
	})
	for ctx.Err() == nil && disk.Exists(socket) {
		select {
		case <-ctx.Done():
		case <-time.After(patrolInterval):
		}
	}
}

func openToAll(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Chmod(transport.FolderSocket, 0o666)
}
