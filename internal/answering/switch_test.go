package answering

import (
	"fmt"
	"testing"

	"peon/transport"
)

func TestThePhoneGoesWithALaptopUnlessItIsAnothers(t *testing.T) {
	for _, c := range []struct {
		phoneOf, leaving transport.Fingerprint
		want             string
	}{
		{"a", "a", "[self b] "}, {"b", "a", "[self b] t"}, {"self", "a", "[self b] t"}, {"", "a", "[self b] "}, {"", "stranger", "[self a b] t"},
	} {
		after := Switch{Laptops: []transport.Fingerprint{"self", "a", "b"}, Phone: "t", PhoneOf: c.phoneOf}.Without(c.leaving)
		if got := fmt.Sprint(after.Laptops, " ", after.Phone); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
