package toolout

import (
	"fmt"
	"slices"
	"testing"
)

func TestTrace(t *testing.T) {
	for _, c := range []struct {
		name, class, text string
		want              []string
	}{
		{
			"unittest", "", "Traceback (most recent call last):\r\n  File \"t.py\", line 3, in test\r\n    f()\r\n  File \"a.py\", line 9, in f\r\nValueError",
			[]string{"a.py:9 (f)", "t.py:3 (test)"},
		},
		{"pytest", "", "t.py:3: \n_ _ _\na.py:9: ValueError\nb.py:4: logged by the way", []string{"a.py:9", "t.py:3"}},
		{
			"Go", "example.com/widgets", "=== RUN   TestBox\n    box_test.go:7: got 6\n\t/src/lid.go:3 +0x1d",
			[]string{"box_test.go:7 (example.com/widgets)", "/src/lid.go:3"},
		},
		{
			"JavaScript", "", "  at Object.f (C:\\my app\\a.js:3:19)\n  at file:///app/b.mjs:1:2\n  at new Promise (<anonymous>)",
			[]string{`C:\my app\a.js:3:19 (utf16) (Object.f)`, "file:///app/b.mjs:1:2 (utf16)"},
		},
		{".NET", "", "   at Acme.Box.Parse(String s) in /app/Box.cs:line 5", []string{"/app/Box.cs:5 (Acme.Box.Parse)"}},
		{"Rust", "", "thread 'a' panicked at src/lib.rs:22:9:\nno", []string{"src/lib.rs:22:9"}},
		{"RSpec", "", "./spec/box_spec.rb:4:in `block'", []string{"./spec/box_spec.rb:4 (block)"}},
		{"minitest", "", "BoxTest#test_doubles [test/box_test.rb:5]:", []string{"test/box_test.rb:5"}},
		{"prose", "", "could not reach 10.0.0.1:80\nat noon:12", nil},
	} {
		var got []string
		for _, frame := range Trace(c.text, c.class) {
			got = append(got, describePlace(frame))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// A test's frame lies under the frames of whatever framework called back into it.
func TestTraceKeepsTheTestUnderADeepStack(t *testing.T) {
	text := ""
	for i := range 200 {
		text += fmt.Sprintf("\tat org.framework.Filter%d.run(Filter%d.java:1)\n", i, i)
		if i == 100 {
			text += "\tat com.acme.BoxTest.doubles(BoxTest.java:6)\n"
		}
	}
	if frames := Trace(text, "com.acme.BoxTest"); !slices.ContainsFunc(frames, func(p Place) bool { return p.Path == "BoxTest.java" }) {
		t.Errorf("the test's frame is not among %v", frames)
	}
}

func FuzzTrace(f *testing.F) {
	for _, fixture := range fixtures(f) {
		f.Add(fixture.section("output"), "com.acme.BoxTest")
	}
	f.Fuzz(func(t *testing.T, text, class string) {
		frames := Trace(text, class)
		if len(frames) > MaxFrames || slices.ContainsFunc(frames, func(p Place) bool { return p.Path == "" || p.Line < 0 }) {
			t.Errorf("unfit frames: %+v", frames)
		}
	})
}
