package cache

import (
	"bytes"
	"io"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	s := Open(t.TempDir())
	if err := s.Put("a", []byte("one")); err != nil {
		t.Fatal(err)
	}
	w := s.Create("b")
	_, _ = io.WriteString(w, "two")
	if err := w.Commit(); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"a": "one", "b": "two"} {
		if got, _ := Open(s.Dir()).Get(key); !bytes.Equal(got, []byte(want)) {
			t.Errorf("Get(%q) = %q, want %q", key, got, want)
		}
	}
}
