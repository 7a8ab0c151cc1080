package transport

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"
)

const (
	proxyAdvice = "mend HTTPS_PROXY or HTTP_PROXY, or list the relay in NO_PROXY"
	trustAdvice = "have this machine trust its authority; on Linux, SSL_CERT_FILE can name it"
	// maxProxyAnswer bounds the head of a proxy's answer.
	maxProxyAnswer = 64 << 10
)

// dialThrough connects to host, through the proxy if there is one. Each failure of a proxy is an *obstacle.
func dialThrough(ctx context.Context, via *url.URL, host string) (net.Conn, error) {
	if via == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", host)
	}
	name := "the proxy " + via.Scheme + "://" + via.Host // without its password
	port, known := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[via.Scheme]
	if !known {
		return nil, &obstacle{ErrNothingListens, name + " is not http, https, socks5 or socks5h", proxyAdvice}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, &obstacle{ErrNothingListens, fmt.Sprintf("%s takes no connection (%v)", name, err), proxyAdvice}
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	through := conn
	if via.Scheme == "https" {
		through = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	if strings.HasPrefix(via.Scheme, "socks") {
		err = askSOCKS(through, via, host)
	} else {
		err = askHTTP(through, via, host)
	}
	if err != nil {
		conn.Close()
		return nil, proxyFailure(name, err, ctx.Err() != nil)
	}
	return through, nil
}

func proxyFailure(name string, err error, late bool) *obstacle {
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &obstacle{ErrNothingListens, fmt.Sprintf("the certificate of %s is refused (%v)", name, certificate.Err), trustAdvice}
	}
	refusal, refused := errors.AsType[proxyRefusal](err)
	switch {
	case refused && refusal.StatusCode == http.StatusProxyAuthRequired:
		return &obstacle{ErrNothingListens, name + " answers " + err.Error(), "give it a valid user and password, as in http://USER:PASSWORD@PROXY"}
	case refused:
		return &obstacle{ErrNothingListens, name + " answers " + err.Error(), "see that the relay runs and that the proxy may connect to its port, or list it in NO_PROXY"}
	case late:
		return &obstacle{ErrNoAnswer, name + " made no connection in time", "see that the relay runs; or " + proxyAdvice}
	default:
		return &obstacle{ErrNothingListens, fmt.Sprintf("%s made no connection (%v)", name, err), "see that the relay runs; or " + proxyAdvice}
	}
}

// A proxyRefusal is an HTTP proxy's answer, other than success.
type proxyRefusal struct{ *http.Response }

func (r proxyRefusal) Error() string { return statusOf(r.Response) }

// statusOf does not rely on the reason phrase, which is optional.
func statusOf(response *http.Response) string {
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
}

func askHTTP(conn net.Conn, via *url.URL, host string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: host}, Host: host, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The far end speaks only when spoken to, so the reader holds nothing past this answer.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProxyAnswer)), request) //nolint:bodyclose // its body is the connection
	if err == nil && response.StatusCode/100 != 2 {
		return proxyRefusal{response}
	}
	return err
}

// askSOCKS leaves the name for the proxy to look up, under either scheme, as Go's HTTP client does.
func askSOCKS(conn net.Conn, via *url.URL, host string) error {
	dialer, err := proxy.FromURL(via, openConnection{conn})
	if err != nil {
		return err
	}
	_, err = dialer.Dial("tcp", host)
	if step, ok := errors.AsType[*net.OpError](err); ok {
		return step.Err
	}
	return err
}

// An openConnection is a dialer whose connection is already made.
type openConnection struct{ conn net.Conn }

func (o openConnection) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }
