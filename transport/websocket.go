package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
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

// dialWebSocket reports whether a connection was made, which tells a dead forward from a missing one.
// A failure that it can name exactly is an *obstacle.
func dialWebSocket(ctx context.Context, address string, stated bool) (carrier net.Conn, connected bool, err error) {
	link, err := url.Parse(strings.TrimRight(address, "/") + LinkPath)
	if err != nil {
		return nil, false, err
	}
	var proxy *url.URL
	if stated {
		if proxy, err = http.ProxyFromEnvironment(&http.Request{URL: link}); err != nil {
			return nil, false, err
		}
	}
	stopWatching := func() bool { return true }
	dialer := websocket.Dialer{NetDialContext: func(_ context.Context, _, host string) (net.Conn, error) {
		conn, err := dialThrough(ctx, proxy, host)
		connected = err == nil
		if connected {
			stopWatching = context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}}
	socket, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(link.String(), "http"), nil)
	stopWatching()
	if response != nil {
		response.Body.Close()
	}
	if err == nil {
		return newWebSocket(socket), true, nil
	}
	if stated {
		err = explain(err, response)
	}
	return nil, connected, err
}

// explain names what stands between a host and an address that its user gave, such as a reverse proxy.
func explain(err error, response *http.Response) error {
	if _, named := errors.AsType[*obstacle](err); named {
		return err
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &obstacle{ErrNotARelay, "the server's certificate is refused (" + certificate.Err.Error() + ")", trustAdvice}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return &obstacle{ErrNotARelay, "the server does not speak TLS", "write the address with http://"}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return &obstacle{ErrNothingListens, "the name cannot be looked up (" + lookup.Err + ")", "mend PEON_RELAY_URL, or this machine's DNS"}
	}
	if response == nil {
		return err
	}
	answer := "the server answers " + statusOf(response)
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusProxyAuthRequired:
		return &obstacle{ErrNotARelay, answer, "let " + LinkPath + " through with no login, since keys are what admit a host"}
	case code >= http.StatusBadGateway && code <= http.StatusGatewayTimeout:
		return &obstacle{ErrHangsUp, answer, "it cannot reach the relay behind it; start that, or mend its route"}
	case code/100 == 3:
		return &obstacle{ErrNotARelay, answer, "give the address that it redirects to"}
	default:
		return err
	}
}
