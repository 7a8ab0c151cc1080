package jsonedit

import (
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) *Document {
	t.Helper()
	doc, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return doc
}

func TestDeletingWhatWasAddedRestoresTheBytes(t *testing.T) {
	for _, original := range []string{
		`{"z":1,"list":[1]}`,
		`{"z": 1, "list": []}`,
		"{\n\t\"z\": 1,\n\t\"list\": [\n\t\t1\n\t]\n}\n",
		"\xef\xbb\xbf{\r\n    \"list\": [1, 2,],\r\n    \"z\": 1, // why\r\n}\r\n",
		"// top\n{\n  \"list\": [\n    1 // one\n  ],\n  \"z\": 1 // last\n} // end",
	} {
		doc := mustParse(t, original)
		if err := doc.Set([]string{"a", "b"}, "<x>"); err != nil {
			t.Fatal(err)
		}
		if err := doc.Append([]string{"list"}, map[string]int{"n": 7}); err != nil {
			t.Fatal(err)
		}
		doc = mustParse(t, string(doc.Bytes()))
		if got := string(doc.Get("a", "b")); got != `"<x>"` {
			t.Errorf("a.b = %s in %q", got, doc.Bytes())
		}
		for _, index := range []string{"2", "1", "0"} {
			if string(doc.Get("list", index)) == `{"n":7}` {
				doc.Delete("list", index)
			}
		}
		doc.Delete("a")
		if got := string(doc.Bytes()); got != original {
			t.Errorf("got  %q\nwant %q", got, original)
		}
	}
}

func TestNewValuesFollowTheFilesLayout(t *testing.T) {
	doc := mustParse(t, "{\r\n\t\"z\": 1 // z\r\n}")
	if err := doc.Append([]string{"a"}, 2); err != nil {
		t.Fatal(err)
	}
	if got, want := string(doc.Bytes()), "{\r\n\t\"z\": 1, // z\r\n\t\"a\": [\r\n\t\t2\r\n\t]\r\n}"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	if _, err := Parse([]byte("{\n\"a\": 1\n\"b\": 2}")); err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %v", err)
	}
}

func TestUTF16IsRead(t *testing.T) {
	if got := string(mustParse(t, "\xff\xfe{\x00\"\x00a\x00\"\x00:\x001\x00}\x00").Get("a")); got != "1" {
		t.Errorf("a = %q", got)
	}
}
