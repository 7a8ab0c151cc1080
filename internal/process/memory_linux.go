package process

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// releaseCode unmaps the pages of the program's code and constants. They stay in the page cache, and come back as they
// are used. Doing it once sheds what only start-up touched, and keeps what alerts need from then on.
var releaseCode = sync.OnceFunc(func() {
	mappings, _ := os.ReadFile("/proc/self/smaps")
	for _, span := range unchangedFileSpans(string(mappings)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, span.start, span.end-span.start, unix.MADV_DONTNEED)
	}
})

type span struct{ start, end uintptr }

// unchangedFileSpans picks the read-only mappings that equal their files. The loader writes to some before it seals
// them, and those would lose what it wrote.
func unchangedFileSpans(smaps string) (spans []span) {
	var current span
	var readOnlyFile bool
	for line := range strings.Lines(smaps) {
		var next span
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &next.start, &next.end, &mode); err == nil {
			current, readOnlyFile = next, strings.HasPrefix(mode, "r-") && strings.Contains(line, " /")
		} else if readOnlyFile && slices.Equal(strings.Fields(line), []string{"Anonymous:", "0", "kB"}) {
			spans = append(spans, current)
		}
	}
	return spans
}
