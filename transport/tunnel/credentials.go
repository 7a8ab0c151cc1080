package tunnel

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// signers lists the keys that ssh would offer, certificates first. A key file with a passphrase counts only if the agent has it.
func (t target) signers(held []ssh.Signer) []ssh.Signer {
	var signers []ssh.Signer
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

// hasLoneSecurityKey reports whether ssh would offer a security key that no agent holds, which only ssh can work.
func (t target) hasLoneSecurityKey(held []ssh.Signer) bool {
	return slices.ContainsFunc(t.paths("identityfile"), func(file string) bool {
		key := readPublicKey(file + ".pub")
		return key != nil && strings.HasPrefix(key.Type(), "sk-") && signersFor(key, held) == nil
	})
}
