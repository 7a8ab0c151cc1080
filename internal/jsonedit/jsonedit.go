// Package jsonedit reads and changes JSON files that belong to people.
//
// Comments, trailing commas, key order, indentation, line ends and a UTF-8 byte order mark all survive an edit, and
// deleting what was just added gives back the original bytes.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"peon/internal/disk"
)

const byteOrderMark = "\xef\xbb\xbf"

// A Document is a JSON object with its layout. A path into it holds keys, and decimal indexes for arrays.
type Document struct {
	root    hujson.Value
	mark    string
	newline string
	indent  string
}

// Parse reads a JSON object. A blank file is an empty object. Errors name the line.
func Parse(data []byte) (*Document, error) {
	text, err := disk.Text(data)
	if err != nil {
		return nil, err
	}
	doc := &Document{newline: "\n", indent: "  "}
	if bytes.HasPrefix(data, []byte(byteOrderMark)) {
		doc.mark = byteOrderMark
	}
	if bytes.Contains(text, []byte("\r\n")) {
		doc.newline = "\r\n"
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + doc.newline)
	}
	// The parser wants a line end after a last comment; Bytes takes it off again.
	if doc.root, err = hujson.Parse(slices.Concat(text, []byte("\n"))); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	object, ok := doc.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("line 1: the file must hold one JSON object, in braces")
	}
	if len(object.Members) > 0 {
		doc.indent, _ = indentation(object.Members[0].Name.BeforeExtra)
	}
	return doc, nil
}

// Bytes returns the document as it should be saved.
func (d *Document) Bytes() []byte {
	packed := d.root.Pack()
	return append([]byte(d.mark), packed[:len(packed)-1]...)
}

// Get returns the value at path as standard JSON, or nil if there is none.
func (d *Document) Get(path ...string) json.RawMessage {
	value := d.find(path)
	if value == nil {
		return nil
	}
	plain := value.Clone()
	plain.Minimize()
	return plain.Pack()
}

// Set puts value at path, creating the objects that lead to it.
func (d *Document) Set(path []string, value any) error {
	if existing := d.find(path); existing != nil {
		rendered, err := d.render(value, len(path))
		if err == nil {
			existing.Value = rendered
		}
		return err
	}
	parentPath, key := path[:len(path)-1], path[len(path)-1]
	parent := d.find(parentPath)
	if parent == nil || parent.Value.Kind() == 'n' {
		return d.Set(parentPath, map[string]any{key: value})
	}
	object, ok := parent.Value.(*hujson.Object)
	if !ok {
		return fmt.Errorf("%q is not an object", strings.Join(parentPath, "."))
	}
	rendered, err := d.render(value, len(path))
	if err != nil {
		return err
	}
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}, Value: hujson.Value{Value: rendered}}
	if d.indent != "" {
		member.Value.BeforeExtra = hujson.Extra(" ")
	}
	var last *hujson.Value
	if n := len(object.Members); n > 0 {
		last = &object.Members[n-1].Value
	}
	member.Name.BeforeExtra, member.Value.AfterExtra = d.makeRoom(last, &object.AfterExtra, len(path))
	object.Members = append(object.Members, member)
	return nil
}

// Append adds value to the end of the array at path, creating the array if needed.
func (d *Document) Append(path []string, value any) error {
	existing := d.find(path)
	if existing == nil || existing.Value.Kind() == 'n' {
		return d.Set(path, []any{value})
	}
	array, ok := existing.Value.(*hujson.Array)
	if !ok {
		return fmt.Errorf("%q is not a list", strings.Join(path, "."))
	}
	rendered, err := d.render(value, len(path)+1)
	if err != nil {
		return err
	}
	var last *hujson.Value
	if n := len(array.Elements); n > 0 {
		last = &array.Elements[n-1]
	}
	element := hujson.Value{Value: rendered}
	element.BeforeExtra, element.AfterExtra = d.makeRoom(last, &array.AfterExtra, len(path)+1)
	array.Elements = append(array.Elements, element)
	return nil
}

// Delete removes the value at path, and reports whether there was one. Comments around it stay.
func (d *Document) Delete(path ...string) bool {
	if len(path) == 0 || d.find(path) == nil {
		return false
	}
	key := path[len(path)-1]
	switch parent := d.find(path[:len(path)-1]).Value.(type) {
	case *hujson.Object:
		parent.Members = remove(parent.Members, memberIndex(parent, key), &parent.AfterExtra,
			func(m *hujson.ObjectMember) (_, _ *hujson.Extra) { return &m.Name.BeforeExtra, &m.Value.AfterExtra })
	case *hujson.Array:
		index, _ := strconv.Atoi(key)
		parent.Elements = remove(parent.Elements, index, &parent.AfterExtra,
			func(v *hujson.Value) (_, _ *hujson.Extra) { return &v.BeforeExtra, &v.AfterExtra })
	}
	return true
}

func (d *Document) find(path []string) *hujson.Value {
	value := &d.root
	for _, key := range path {
		switch parent := value.Value.(type) {
		case *hujson.Object:
			index := memberIndex(parent, key)
			if index < 0 {
				return nil
			}
			value = &parent.Members[index].Value
		case *hujson.Array:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(parent.Elements) {
				return nil
			}
			value = &parent.Elements[index]
		default:
			return nil
		}
	}
	return value
}

// memberIndex finds the last member of that name, which is the one that decoders use.
func memberIndex(object *hujson.Object, key string) int {
	for i, member := range slices.Backward(object.Members) {
		if name, ok := member.Name.Value.(hujson.Literal); ok && name.String() == key {
			return i
		}
	}
	return -1
}
