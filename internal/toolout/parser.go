package toolout

import (
	"cmp"
	"slices"
)

// A verdict is a parser's answer to a line.
type verdict int

const (
	// pass leaves the line to the other parsers, and ends any block.
	pass verdict = 0
	// took keeps the line from the other parsers, and ends any block.
	took verdict = 1
	// watch asks for the next line, whatever it holds, and leaves this one to the other parsers too.
	watch verdict = 2
	// hold asks for the next line, and keeps this one from the other parsers.
	hold = took | watch
)

// A parser reads one format. It lives for one step, so it may remember things between its blocks.
type parser interface {
	// line is given each line that has one of the format's triggers, and the line after each watch or hold.
	// Parsers with a block under way are asked first, the newest block first. l is valid during the call.
	line(out *output, l *Line) verdict
	// end is called when the step's output ends.
	end(out *output)
}

// lineParser is a parser of single lines, which needs no memory.
type lineParser func(out *output, l *Line) verdict

func (f lineParser) line(out *output, l *Line) verdict { return f(out, l) }
func (lineParser) end(*output)                         {}

// A format is what a tool's file registers.
type format struct {
	name string
	// triggers are the prefilter: a line that holds none of these literals does not start the parser.
	// In a trigger, "0" stands for any run of digits, and "\n" for the start or end of the trimmed line.
	triggers []string
	// atPlace also starts the parser on each line that opens with a place; see Line.place.
	atPlace bool
	// rank orders the formats that one line starts, the lowest first. A catch-all has rank fallback.
	rank int
	// Set one of these two.
	parse lineParser
	start func() parser
}

const fallback = 100

var formats []format

// register adds a format. Call it as `var _ = register(format{...})`.
func register(f format) struct{} {
	formats = append(formats, f)
	slices.SortFunc(formats, func(a, b format) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
	})
	return struct{}{}
}

func (f *format) newParser() parser {
	if f.parse != nil {
		return f.parse
	}
	return f.start()
}
