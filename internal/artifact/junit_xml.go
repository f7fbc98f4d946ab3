package artifact

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"
)

const (
	// MaxFailureText is how many bytes are read of one failure: half from its start, half from its end.
	MaxFailureText = 128 << 10
	// maxTreeCost bounds the memory of the library's tree, which copies each element's text into all its ancestors.
	maxTreeCost = 256 << 20
	elementCost = 256
)

var junitStart = regexp.MustCompile(`^(?s:\s*(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>))*\s*<(?:\w+:)?(?:testsuites?|testrun)[\s>/]`)

func isJUnit(text []byte) bool { return junitStart.Match(opening(text)) }

// A colour code that a runner wrote into its report, as it is or escaped. XML allows neither.
var (
	colourCode      = regexp.MustCompile(`(?:\x1b|&#27;|&#x0*1[bB];|&amp#27;|#x1B)\[[0-9;]*m`)
	controlByNumber = regexp.MustCompile(`&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|5[5-7]\d{3})|x0*(?i:[0-8bcef]|1[0-9a-f]|d[89a-f][0-9a-f]{2}|fff[ef]));`)
)

func withoutForbiddenCharacters(text []byte) []byte {
	if bytes.IndexByte(text, 0x1b) >= 0 || bytes.Contains(text, []byte("#27;")) || bytes.Contains(text, []byte("#x")) {
		text = colourCode.ReplaceAll(text, nil)
	}
	return bytes.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff {
			return -1
		}
		return r
	}, controlByNumber.ReplaceAll(text, nil))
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
	p := &pruner{in: xml.NewDecoder(bytes.NewReader(withoutForbiddenCharacters(text)))}
	p.in.Entity = xml.HTMLEntity
	p.in.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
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
