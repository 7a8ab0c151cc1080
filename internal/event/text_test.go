package event

import "testing"

func FuzzLine(f *testing.F) {
	for _, seed := range []string{"", " ", "a b", " a", "a ", "a  b", "a\tb", "a\x7f", "a\u202eb", "\xff", "語", "12345678", "123456789"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if got, want := Line(s, 8), mendLine(s, 8); got != want {
			t.Errorf("%q: the short way gives %q, and the long way %q", s, got, want)
		}
	})
}
