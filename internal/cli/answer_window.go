package cli

import (
	"cmp"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// A row that continues the one above has its own mark, since a line break changes what a command does.
const lineBar, wrappedBar = "  │ ", "  │»"

// A window is the size of the terminal, or zero if the output goes elsewhere.
type window struct{ columns, rows int }

func thisWindow() window {
	columns, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return window{}
	}
	return window{cmp.Or(columns, 80), rows} // a serial line has no size
}

// screenful is how many rows stay in view above the notes and the question that follow them.
func (w window) screenful() int { return cmp.Or(w.rows, 24) - 5 }

// wrap ends a line, and breaks it before the terminal would.
func (w window) wrap(line string) string {
	if w.columns == 0 {
		return line + "\n"
	}
	const narrowest, barCells = 8, 6
	var rows strings.Builder
	used := 0
	for _, r := range line {
		if used+cellsOf(r) > max(w.columns, narrowest) {
			rows.WriteString("\n" + wrappedBar)
			used = barCells
		}
		rows.WriteRune(r)
		used += cellsOf(r)
	}
	return rows.String() + "\n"
}

// cellsOf errs on the wide side, since terminals differ and a row that ends early does no harm.
func cellsOf(r rune) int {
	const firstWideLetter = 0x1100
	if r <= unicode.MaxASCII || r < firstWideLetter && unicode.IsLetter(r) {
		return 1
	}
	return 2
}
