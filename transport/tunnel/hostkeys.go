package tunnel

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// ErrHostKey means that ssh does not accept the host's key. Nothing was sent to it.
var ErrHostKey = errors.New("host key refused")

// hostKeyCheck accepts only keys that known_hosts lists under the host's exact address. OpenSSH has many more ways to
// accept a key, and two more to refuse one, so it is left to judge every other case.
//
// It also returns the algorithms of those keys: left to its defaults, the library may ask for another kind.
func (t target) hostKeyCheck() (check ssh.HostKeyCallback, algorithms []string, err error) {
	if t.get("knownhostscommand") != "" || t.get("revokedhostkeys") != "" {
		return nil, nil, fmt.Errorf("%w: it does not follow KnownHostsCommand or RevokedHostKeys", errNeedsSystemSSH)
	}
	known, err := knownhosts.New(t.knownHostsFiles()...)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errNeedsSystemSSH, err)
	}
	check = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		return known(t.knownAs(), &net.TCPAddr{}, key)
	}
	nobody, _ := ssh.NewPublicKey(ed25519.PublicKey(make([]byte, ed25519.PublicKeySize)))
	listed, _ := errors.AsType[*knownhosts.KeyError](check("", nil, nobody))
	if listed == nil || len(listed.Want) == 0 {
		return nil, nil, fmt.Errorf("%w: it finds no line for %s in known_hosts", errNeedsSystemSSH, knownhosts.Normalize(t.knownAs()))
	}
	if slices.ContainsFunc(listed.Want, isAuthority) {
		algorithms = slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, func(name string) bool { return !strings.Contains(name, "-cert-") })
	}
	for _, key := range slices.DeleteFunc(listed.Want, isAuthority) {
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
