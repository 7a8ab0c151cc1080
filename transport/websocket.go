package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"
)

// A webSocket is a WebSocket seen as a byte stream. Message boundaries mean nothing.
type webSocket struct {
	net.Conn
	socket  *websocket.Conn
	message io.Reader
}

func newWebSocket(socket *websocket.Conn) *webSocket {
	return &webSocket{Conn: socket.NetConn(), socket: socket}
}

func (w *webSocket) Read(data []byte) (n int, err error) {
	for n == 0 && err == nil {
		if w.message == nil {
			if _, w.message, err = w.socket.NextReader(); err != nil {
				return 0, err
			}
		}
		if n, err = w.message.Read(data); errors.Is(err, io.EOF) {
			w.message, err = nil, nil
		}
	}
	return n, err
}

func (w *webSocket) Write(data []byte) (int, error) {
	if err := w.socket.WriteMessage(websocket.BinaryMessage, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Upgrade turns a request for LinkPath into a carrier. On failure it has answered the request.
func Upgrade(w http.ResponseWriter, r *http.Request) (net.Conn, error) {
	upgrader := websocket.Upgrader{HandshakeTimeout: HandshakeDeadline, CheckOrigin: func(r *http.Request) bool {
		return r.Header.Get("Origin") == "" // no web page has any business here
	}}
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil, err
	}
	return newWebSocket(socket), nil
}

// dialWebSocket reports whether the TCP connection was made, which tells a dead forward from a missing one.
func dialWebSocket(ctx context.Context, address string, viaProxy bool) (carrier net.Conn, connected bool, err error) {
	stopWatching := func() bool { return true }
	dialer := websocket.Dialer{NetDialContext: func(_ context.Context, network, host string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, host)
		if connected = err == nil; connected {
			stopWatching = context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}}
	if viaProxy {
		dialer.Proxy = http.ProxyFromEnvironment
	}
	socket, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(strings.TrimRight(address, "/"), "http")+LinkPath, nil)
	stopWatching()
	if response != nil {
		response.Body.Close()
	}
	if err != nil {
		return nil, connected, err
	}
	return newWebSocket(socket), true, nil
}
