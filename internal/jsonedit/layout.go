package jsonedit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const blank = " \t\r\n"

// render lays value out as the document would at that depth.
func (d *Document) render(value any, depth int) (hujson.ValueTrimmed, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(d.indent, depth), d.indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	parsed, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(d.newline)))
	return parsed.Value, err
}

// makeRoom returns what goes before and after a new last item. closing is what precedes the closing bracket; a comment
// in it belongs to the item before, so it moves ahead of the new one.
func (d *Document) makeRoom(last *hujson.Value, closing *hujson.Extra, depth int) (before, after hujson.Extra) {
	comment := bytes.TrimRight(*closing, blank)
	before, *closing = slices.Clone(comment), (*closing)[len(comment):]
	if d.indent != "" || len(comment) > 0 {
		before = append(before, d.newline+strings.Repeat(d.indent, depth)...)
		if last == nil && len(*closing) == 0 {
			*closing = hujson.Extra(d.newline + strings.Repeat(d.indent, depth-1))
		}
	}
	if last != nil && last.AfterExtra != nil {
		after = hujson.Extra{} // hujson's way to say that a comma trails
	}
	return before, after
}

// remove undoes makeRoom for the item at index. edges gives the space before and after an item.
func remove[T any](items []T, index int, closing *hujson.Extra, edges func(*T) (before, after *hujson.Extra)) []T {
	before, after := edges(&items[index])
	following := closing
	if index+1 < len(items) {
		following, _ = edges(&items[index+1])
	} else if index > 0 {
		if _, previous := edges(&items[index-1]); *after == nil {
			*previous = nil
		} else if *previous == nil {
			*previous = hujson.Extra{}
		}
	}
	if comment := bytes.TrimRight(*before, blank); len(comment) > 0 {
		if _, onNewLine := indentation(*following); !onNewLine && bytes.Contains(comment, []byte("//")) {
			comment = *before
		}
		*following = slices.Concat(comment, *following)
	}
	if len(items) == 1 && len(bytes.Trim(*closing, blank)) == 0 {
		*closing = nil
	}
	return slices.Delete(items, index, index+1)
}

// indentation returns the white space that starts the last line of space.
func indentation(space hujson.Extra) (indent string, onNewLine bool) {
	newline := bytes.LastIndexByte(space, '\n')
	if newline < 0 {
		return "", false
	}
	line := space[newline+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, blank))]), true
}
