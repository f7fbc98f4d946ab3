package ciclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

// maxNesting is many times that of any reply of GitHub's.
const maxNesting = 100

// ignored takes any JSON value and keeps none of it. In a struct, it hides a field of an embedded go-github type.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func decodeJSON(body []byte, into any) error {
	body = trimLead(body)
	switch {
	case isMarkup(body):
		return webPage()
	case nestsTooDeep(body):
		return failure(ci.TooLarge, fmt.Sprintf("the reply nests deeper than the limit of %d levels", maxNesting))
	case json.Unmarshal(body, into) == nil:
		return nil
	case !json.Valid(body):
		return failure(ci.BadReply, "the reply is cut short or is not JSON")
	}
	return wrongShape()
}

func trimLead(body []byte) []byte { return bytes.TrimLeft(body, "\ufeff \t\r\n") }

// isMarkup knows a sign-in page whatever its content type says. No JSON, log or zip starts as it does.
func isMarkup(body []byte) bool { return bytes.HasPrefix(trimLead(body), []byte("<")) }

func wrongShape() error { return failure(ci.BadReply, "the reply is not what GitHub's API gives") }

func nestsTooDeep(body []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(body) && depth <= maxNesting; i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxNesting
}

// askObject reads one JSON object. Convert reports whether it had the fields that it must.
func askObject[Wire, Value any](ctx context.Context, c *Client, repo ci.Repo, reuse ci.Reuse, q query, convert func(*Wire) (Value, bool)) (Value, error) {
	q.convert = func(body []byte, _ string) (page, error) {
		var wire Wire
		if err := decodeJSON(body, &wire); err != nil {
			return page{}, err
		}
		value, ok := convert(&wire)
		if !ok {
			return page{}, wrongShape()
		}
		return pageOf(value)
	}
	var value Value
	got, err := c.ask(ctx, repo, reuse, q)
	if err != nil {
		return value, err
	}
	err = decodeJSON(got.Pages[0].Value, &value)
	return value, err
}

func pageOf(value any) (page, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return page{}, wrongShape()
	}
	return page{Value: data}, nil
}

// list describes a paged resource.
type list[Wire, Value any] struct {
	query
	// field holds the items, and is empty where the reply is a bare array.
	field string
	// convert reports whether the item had the fields that it must.
	convert func(*Wire) (Value, bool)
	// id, if set, drops the repeats that come of a list growing between two pages.
	id func(Value) int64
	// state, if set, tells a settled list from one that is about to change.
	state func(Value) ci.State
}

// all reads every page.
func (l list[Wire, Value]) all(ctx context.Context, c *Client, repo ci.Repo, reuse ci.Reuse) ([]Value, error) {
	l.allPages = true
	values, _, err := l.read(ctx, c, repo, reuse)
	return values, err
}

func (l list[Wire, Value]) read(ctx context.Context, c *Client, repo ci.Repo, reuse ci.Reuse) (values []Value, more bool, err error) {
	q := l.query
	q.resource, q.convert = withPageSize(q.resource), l.convertPage
	got, err := c.ask(ctx, repo, reuse, q)
	if err != nil {
		return nil, false, err
	}
	for _, p := range got.Pages {
		var items []Value
		if json.Unmarshal(p.Value, &items) != nil {
			return nil, false, wrongShape()
		}
		values, more = append(values, items...), p.Next != ""
	}
	if l.id != nil && len(got.Pages) > 1 {
		seen := map[int64]bool{}
		values = slices.DeleteFunc(values, func(value Value) bool {
			repeated := seen[l.id(value)]
			seen[l.id(value)] = true
			return repeated
		})
	}
	return values, more, nil
}

func withPageSize(resource string) string {
	separator := "?"
	if strings.Contains(resource, "?") {
		separator = "&"
	}
	return fmt.Sprintf("%s%sper_page=%d", resource, separator, pageSize)
}

func (l list[Wire, Value]) convertPage(body []byte, _ string) (page, error) {
	items, err := l.items(body)
	if err != nil {
		return page{}, err
	}
	values, unsettled := make([]Value, len(items)), false
	for i := range items {
		var ok bool
		if values[i], ok = l.convert(&items[i]); !ok {
			return page{}, wrongShape()
		}
		unsettled = unsettled || l.state != nil && !l.state(values[i]).Ended()
	}
	converted, err := pageOf(values)
	converted.Unsettled = unsettled
	if l.field == "" {
		// Any other list has its total on each page, so its ETags change when it grows.
		converted.Items = len(items)
	}
	return converted, err
}

func (l list[Wire, Value]) items(body []byte) (items []Wire, err error) {
	if l.field != "" {
		var fields map[string]json.RawMessage
		if err := decodeJSON(body, &fields); err != nil {
			return nil, err
		}
		if body = fields[l.field]; body == nil && string(fields["total_count"]) == "0" {
			return nil, nil
		} else if body == nil {
			return nil, wrongShape()
		}
	}
	err = decodeJSON(body, &items)
	return items, err
}
