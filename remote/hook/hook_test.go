package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// FuzzReadPayload holds the scanner to what a real parser makes of the same bytes.
func FuzzReadPayload(f *testing.F) {
	for _, seed := range []string{`{"a":"}\\\"{"} rest`, `{"a":{"b":[{}]}}{}`, "\xef\xbb\xbf {}", `{"a":`, `[]`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		got, err := readObject(iotest.OneByteReader(bytes.NewReader(input)), nil)
		var want json.RawMessage
		if json.NewDecoder(bytes.NewReader(input)).Decode(&want) == nil && want[0] == '{' && !bytes.Equal(got, want) {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
	})
}

func TestACallSurvivesTheSpool(t *testing.T) {
	call := Call{
		ID: "1", Time: time.Unix(0, 5), Args: []string{"a=b", ""}, Dir: "/a\nb", Env: map[string]string{"A": "b=c"},
		Parents: []int{1, 2}, Release: "1.0.0", Binary: "/peon", Payload: []byte("{\x00\x00}"), Parsed: true,
	}
	if got, err := Decode(call.Encode()); err != nil || !reflect.DeepEqual(got, call) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Decode([]byte(strings.Replace(string(call.Encode()), " 1\n", " 2\n", 1))); !errors.Is(err, ErrNewerCall) {
		t.Errorf("a newer format: %v", err)
	}
}
