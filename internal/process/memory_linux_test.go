package process

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheirFileCanRestoreAreReleased(t *testing.T) {
	const smaps = `00400000-00c58000 r-xp 00000000 fe:00 11 /usr/bin/peon
Anonymous:             0 kB
00c58000-01590000 r--p 00858000 fe:00 11 /usr/bin/peon
AnonHugePages:         0 kB
Anonymous:             0 kB
01590000-01605000 rw-p 01190000 fe:00 11 /usr/bin/peon
Anonymous:             0 kB
7f000000-7f004000 r--p 001cf000 fe:00 12 /usr/lib/libc.so.6
Anonymous:            16 kB
7f100000-7f102000 r-xp 00000000 00:00 0  [vdso]
Anonymous:             0 kB
`
	if got, want := unchangedFileSpans(smaps), []span{{0x400000, 0xc58000}, {0xc58000, 0x1590000}}; !slices.Equal(got, want) {
		t.Errorf("spans = %x, want %x", got, want)
	}
}
