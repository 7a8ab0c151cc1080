package tunnel

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"peon/internal/ipc"
	"peon/transport"
)

// dialAgent returns nil if there is no agent.
func dialAgent(socket string) net.Conn {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var conn net.Conn
	var err error
	if runtime.GOOS == "windows" {
		conn, err = ipc.Dial(ctx, cmp.Or(socket, `\\.\pipe\openssh-ssh-agent`))
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	if err != nil {
		return nil
	}
	_ = conn.SetDeadline(time.Now().Add(setupDeadline)) // it may ask its user before it signs
	return conn
}

func (t target) agentSocket(route transport.Route) string {
	switch values := t.options["identityagent"]; {
	case len(values) == 0 || values[0] == "SSH_AUTH_SOCK":
		return agentSocket(route)
	case values[0] == "none":
		return os.DevNull
	default:
		return os.ExpandEnv(t.expand(values[0]))
	}
}

// signers lists the keys that ssh would offer, certificates first. A key file with a passphrase counts only if the agent has it.
func (t target) signers(keyring net.Conn) []ssh.Signer {
	var held, signers []ssh.Signer
	if keyring != nil {
		held, _ = agent.NewClient(keyring).Signers()
	}
	certificateFiles := t.paths("certificatefile")
	for _, file := range t.paths("identityfile") {
		certificateFiles = append(certificateFiles, file+"-cert.pub")
		data, _ := os.ReadFile(file)
		signer, err := ssh.ParsePrivateKey(data)
		if err == nil {
			signers = append(signers, signer)
			continue
		}
		public := cmp.Or(readPublicKey(file+".pub"), readPublicKey(file))
		if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && public == nil {
			public = locked.PublicKey
		}
		signers = append(signers, signersFor(public, held)...)
	}
	var certified []ssh.Signer
	for _, file := range certificateFiles {
		if certificate, ok := readPublicKey(file).(*ssh.Certificate); ok {
			for _, key := range signersFor(certificate.Key, slices.Concat(signers, held)) {
				if signer, err := ssh.NewCertSigner(certificate, key); err == nil {
					certified = append(certified, signer)
				}
			}
		}
	}
	if t.get("identitiesonly") == "yes" {
		held = nil
	}
	var offered []ssh.Signer
	for _, signer := range slices.Concat(certified, signers, held) {
		if signersFor(signer.PublicKey(), offered) == nil { // each offer counts against the server's MaxAuthTries
			offered = append(offered, signer)
		}
	}
	return offered
}

func readPublicKey(file string) ssh.PublicKey {
	data, _ := os.ReadFile(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

func signersFor(key ssh.PublicKey, among []ssh.Signer) (found []ssh.Signer) {
	for _, signer := range among {
		if key != nil && bytes.Equal(signer.PublicKey().Marshal(), key.Marshal()) {
			found = append(found, signer)
		}
	}
	return found
}

// hostKeyCheck accepts only keys that known_hosts lists, whatever StrictHostKeyChecking says. It also returns the
// algorithms of those keys: left to its defaults, the library may ask for another kind and take it for a changed key.
func (t target) hostKeyCheck() (check ssh.HostKeyCallback, algorithms []string, err error) {
	known, err := knownhosts.New(t.knownHostsFiles()...)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errNeedsSystemSSH, err)
	}
	check = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		return known(t.knownAs(), &net.TCPAddr{}, key)
	}
	nobody, _ := ssh.NewPublicKey(ed25519.PublicKey(make([]byte, ed25519.PublicKeySize)))
	listed, _ := errors.AsType[*knownhosts.KeyError](check("", nil, nobody))
	if listed == nil {
		return check, nil, nil
	}
	for _, key := range listed.Want {
		if isAuthority(key) {
			return check, nil, nil // the defaults ask for certificates first
		}
		if key.Key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		algorithms = append(algorithms, key.Key.Type())
	}
	return check, algorithms, nil
}

func isAuthority(key knownhosts.KnownKey) bool {
	data, _ := os.ReadFile(key.Filename)
	lines := strings.Split(string(data), "\n")
	return key.Line > 0 && key.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[key.Line-1]), "@cert-authority")
}

// circumstances changes when a host that could not be reached is worth trying again: on a new network, or with a new key.
func circumstances(route transport.Route) string {
	addresses, _ := net.InterfaceAddrs()
	var keys []*agent.Key
	if route.Command == nil {
		if keyring := dialAgent(agentSocket(route)); keyring != nil {
			defer keyring.Close()
			_ = keyring.SetDeadline(time.Now().Add(time.Second))
			keys, _ = agent.NewClient(keyring).List()
		}
	}
	return fmt.Sprint(addresses, keys)
}
