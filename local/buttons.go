package local

import (
	"slices"
	"strings"
	"unicode"

	"peon/internal/event"
)

// A Button on a banner reports its own key when it is pressed. The zero value is none.
type Button struct {
	Key, Label string
	// Grants says that it agrees to what the body says. It is left out wherever the body or such a label could be cut short.
	Grants bool
}

// anyLabel is the room for a label in a menu, which grows to fit.
const anyLabel = 2 * event.MaxName

// buttonsWithin returns the buttons of a banner whose body is given that many rows, of about that many letters, and each
// of whose labels has room for about labelColumns.
func (b Banner) buttonsWithin(rows, columns, labelColumns int) []Button {
	buttons := b.Buttons[:]
	cut := func(button Button) bool { return button.Grants && textWidth(button.Label) > labelColumns }
	whole := rowsOf(b.Body, columns) <= rows && !slices.ContainsFunc(buttons, cut)
	if !whole && b.Fallback[0].Key != "" {
		buttons = b.Fallback[:]
	}
	return slices.DeleteFunc(slices.Clone(buttons), func(button Button) bool { return button.Key == "" || button.Grants && !whole })
}

// rowsOf wraps text at spaces, as banners do. It errs on the long side: the widest letters count double.
func rowsOf(text string, columns int) (rows int) {
	for line := range strings.SplitSeq(text, "\n") {
		used := 0
		rows++
		for word := range strings.SplitSeq(line, " ") {
			width := textWidth(word)
			if used > 0 && used+width > columns {
				rows, used = rows+1, 0
			}
			rows, used = rows+max(width-1, 0)/columns, used+max(width-1, 0)%columns+2
		}
	}
	return rows
}

func textWidth(text string) (width int) {
	for _, r := range text {
		width += widthOf(r)
	}
	return width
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
