package transport

import (
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
)

const (
	tokenPrefix = "peon1_"
	secretSize  = 16
	keySize     = 32
	// MaxToken is the longest text that is read as a token.
	MaxToken = 4096
)

// A Token is all that a host needs to pair: whom to trust, what to tell them, and where they may be.
type Token struct {
	Relay  Fingerprint
	Secret []byte
	Hints  []string
}

// tokenEncoding has no punctuation, so a double click selects a whole token and no shell touches one.
func tokenEncoding() *base32.Encoding {
	return base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
}

// Text returns the token as it is pasted.
func (t Token) Text() string {
	key, _ := hex.DecodeString(string(t.Relay))
	body := slices.Concat(key, t.Secret, []byte(strings.Join(t.Hints, " ")))
	return tokenPrefix + tokenEncoding().EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// ParseToken reads a pasted token, which a terminal may have wrapped. Errors never repeat it.
func ParseToken(text string) (Token, error) {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(text), ""), tokenPrefix)
	switch {
	case !ok && len(encoded) > 5 && strings.HasPrefix(encoded, "peon") && encoded[5] == '_':
		return Token{}, errors.New("the token is from a newer peon; upgrade peon on this host")
	case !ok || len(text) > MaxToken:
		return Token{}, errors.New(`that is not a token; "peon hosts invite" on the laptop prints one, starting ` + tokenPrefix)
	}
	data, err := tokenEncoding().DecodeString(encoded)
	end := len(data) - crc32.Size
	if err != nil || end < keySize+secretSize || tokenEncoding().EncodeToString(data) != encoded ||
		binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return Token{}, errors.New("the token is cut short or mistyped; copy all of it again")
	}
	token := Token{Relay: Fingerprint(hex.EncodeToString(data[:keySize])), Secret: data[keySize : keySize+secretSize]}
	if hints := string(data[keySize+secretSize : end]); hints != "" {
		token.Hints = strings.Split(hints, " ")
	}
	return token, nil
}
