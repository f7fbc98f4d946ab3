package artifact

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	// MaxFailureText is how many bytes are read of one failure: half from its start, half from its end.
	MaxFailureText = 128 << 10
	// maxTreeCost bounds the memory of the library's tree, which copies each element's text into all its ancestors.
	maxTreeCost = 128 << 20
	elementCost = 256
)

var junitStart = regexp.MustCompile(`^(?s:\s*(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>))*\s*<(?:\w+:)?(?:testsuites?|testrun)[\s>/]`)

func isJUnit(text []byte) bool { return junitStart.Match(opening(text)) }

var (
	// A colour code that a runner wrote into its report, as it is or escaped in one way or another.
	colourCode      = regexp.MustCompile(`^(?:\x1b|&#27;|&#x0*1[bB];|&amp#27;|#x1B)\[[0-9;]*m`)
	characterNumber = regexp.MustCompile(`^&#(x[0-9a-fA-F]+|\d+);`)
)

// withoutForbiddenCharacters removes, in place, what XML does not allow and runners write all the same.
func withoutForbiddenCharacters(text []byte) []byte {
	// What is kept never overtakes what is read, unless a stray byte grows into a replacement character.
	kept := text[:0]
	if !utf8.Valid(text) {
		kept = make([]byte, 0, len(text))
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if skip := forbiddenLength(text[:min(len(text), 40)], r, size); skip > 0 {
			size = skip
		} else {
			kept = utf8.AppendRune(kept, r)
		}
		text = text[size:]
	}
	return kept
}

// forbiddenLength measures the forbidden thing that text starts with, if any. r is its first character.
func forbiddenLength(text []byte, r rune, size int) int {
	switch {
	case r == 0x1b, r == '#' && bytes.HasPrefix(text, []byte("#x1B")), r == '&' && bytes.HasPrefix(text, []byte("&amp#")):
	case r == '&' && bytes.HasPrefix(text, []byte("&#")) && !bytes.HasPrefix(text, []byte("&#10;")):
	case allowedInXML(int64(r)):
		return 0
	}
	if code := colourCode.Find(text); code != nil {
		return len(code)
	}
	if m := characterNumber.FindSubmatch(text); m != nil {
		digits, base := string(m[1]), 10
		if digits[0] == 'x' {
			digits, base = digits[1:], 16
		}
		if n, err := strconv.ParseInt(digits, base, 32); err != nil || !allowedInXML(n) {
			return len(m[0])
		}
	}
	if allowedInXML(int64(r)) {
		return 0
	}
	return size
}

func allowedInXML(r int64) bool {
	return r >= ' ' && r < 0xd800 || r == '\t' || r == '\n' || r == '\r' || r >= 0xe000 && r <= 0xfffd || r >= 0x10000 && r <= utf8.MaxRune
}

// hasTooManyAttributes looks at the tag that text starts with, before the decoder makes a list of them.
func hasTooManyAttributes(text []byte) bool {
	if len(text) < 2 || text[0] != '<' || text[1] == '!' || text[1] == '?' {
		return false
	}
	for range MaxAttributes + 1 {
		i := bytes.IndexAny(text, `"'>`)
		if i < 0 || text[i] == '>' {
			return false
		}
		_, text, _ = bytes.Cut(text[i+1:], text[i:i+1])
	}
	return true
}

// pruner copies of a report only its suites, its cases and the first verdict of each. The library
// builds a tree of all that it is given, and most of a real report is captured output.
type pruner struct {
	in      *xml.Decoder
	out     bytes.Buffer
	open    []string // the copied elements that are open
	skipped int      // how many open elements are not copied
	text    []byte
	judged  bool
	cost    int
}

func prune(text []byte) ([]byte, error) {
	text = withoutForbiddenCharacters(text)
	p := &pruner{in: xml.NewDecoder(bytes.NewReader(text))}
	p.in.Entity = xml.HTMLEntity
	p.in.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		if hasTooManyAttributes(text[p.in.InputOffset():]) {
			return nil, fmt.Errorf("the JUnit report has an element with over the limit of %d attributes", MaxAttributes)
		}
		token, err := p.in.Token()
		if errors.Is(err, io.EOF) {
			return p.out.Bytes(), nil
		}
		if err != nil {
			return nil, fmt.Errorf("the JUnit report is damaged or cut short (%s)", tidy(err.Error()))
		}
		p.take(token)
		if len(p.open)+p.skipped > MaxNesting {
			return nil, fmt.Errorf("the JUnit report nests deeper than the limit of %d levels", MaxNesting)
		}
		if p.cost > maxTreeCost {
			return nil, errors.New("the JUnit report is over the limit on tests and their text; have the tool write several smaller ones")
		}
	}
}

func isVerdict(name string) bool { return name == "failure" || name == "error" || name == "skipped" }

func (p *pruner) take(token xml.Token) {
	before := p.out.Len()
	parent := ""
	if len(p.open) > 0 {
		parent = p.open[len(p.open)-1]
	}
	switch token := token.(type) {
	case xml.StartElement:
		p.start(token, parent)
	case xml.CharData:
		if p.skipped == 0 && isVerdict(parent) {
			p.text = append(p.text, token...)
		}
	case xml.EndElement:
		if p.skipped > 0 {
			p.skipped--
			break
		}
		p.escape(p.text)
		p.out.WriteString("</" + parent + ">")
		p.open, p.text = p.open[:len(p.open)-1], p.text[:0]
	}
	p.cost += (p.out.Len() - before) * (len(p.open) + 2)
}

var usedAttributes = []string{"name", "classname", "package", "file", "line", "column", "message", "type"}

func (p *pruner) start(element xml.StartElement, parent string) {
	name := element.Name.Local
	switch {
	case p.skipped > 0:
		p.skipped++
		return
	case name == "testsuites" || name == "testsuite" || name == "testrun":
		// Node's runner puts cases straight under the root, where the library does not look.
		name = "testsuite"
	case name == "testcase" && parent == "testsuite":
		p.judged = false
	case isVerdict(name) && parent == "testcase" && !p.judged:
		p.judged = true
	default:
		// Among these are flakyFailure and rerunFailure, the attempts that were not the verdict.
		p.skipped++
		return
	}
	p.open = append(p.open, name)
	p.cost += elementCost
	p.out.WriteString("<" + name)
	for _, attribute := range element.Attr {
		if slices.Contains(usedAttributes, attribute.Name.Local) {
			p.out.WriteString(" " + attribute.Name.Local + `="`)
			p.escape([]byte(attribute.Value))
			p.out.WriteByte('"')
		}
	}
	p.out.WriteByte('>')
}

func (p *pruner) escape(text []byte) {
	if len(text) > MaxFailureText {
		head, tail := text[:MaxFailureText/2], text[len(text)-MaxFailureText/2:]
		// Half a line could be read as another file or number.
		if end := bytes.LastIndexByte(head, '\n'); end >= 0 {
			head = head[:end]
		}
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
		text = bytes.ToValidUTF8(slices.Concat(head, []byte("\n…\n"), tail), []byte(string(utf8.RuneError)))
	}
	_ = xml.EscapeText(&p.out, text) // A bytes.Buffer takes every write.
}
