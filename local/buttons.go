package local

import (
	"slices"
	"strings"
	"unicode"
)

// A Button on a banner reports its own key when it is pressed. The zero value is none.
type Button struct {
	Key, Label string
	// Grants says that it agrees to what the body says. It is left out wherever the body could be cut short.
	Grants bool
}

// buttonsWithin returns the buttons of a banner whose body is given that many rows, of about that many letters.
func (b Banner) buttonsWithin(rows, columns int) []Button {
	whole := rowsOf(b.Body, columns) <= rows
	return slices.DeleteFunc(slices.Clone(b.Buttons[:]), func(button Button) bool { return button.Key == "" || button.Grants && !whole })
}

// rowsOf wraps text at spaces, as banners do. It errs on the long side: the widest letters count double.
func rowsOf(text string, columns int) (rows int) {
	for line := range strings.SplitSeq(text, "\n") {
		used := 0
		rows++
		for word := range strings.SplitSeq(line, " ") {
			width := 0
			for _, r := range word {
				width += widthOf(r)
			}
			if used > 0 && used+width > columns {
				rows, used = rows+1, 0
			}
			rows, used = rows+max(width-1, 0)/columns, used+max(width-1, 0)%columns+2
		}
	}
	return rows
}

func widthOf(r rune) int {
	switch {
	case r > unicode.MaxLatin1 && !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
		return 10 // some single characters are as wide as a word
	case r > unicode.MaxLatin1, unicode.IsUpper(r), strings.ContainsRune("mw@%", r):
		return 2
	}
	return 1
}

func labelsOf(buttons []Button) []string {
	labels := []string{}
	for _, button := range buttons {
		labels = append(labels, button.Label)
	}
	return labels
}
