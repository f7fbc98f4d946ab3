package server

import (
	"context"
	"sync"

	"github.com/ci-lsp/ci-lsp/internal/rules"
)

// explainerBacklog is how many rules may wait to be explained. One past it is asked for when next seen.
const explainerBacklog = 64

type ruleName struct{ tool, rule string }

// explainer has the user's own tools explain rules in the background, one at a time, so that
// the text is there before the hover and no hover waits for it.
type explainer struct {
	rules   *rules.Explainer
	backlog chan ruleName
	asked   sync.Map // of ruleName
}

func newExplainer(rules *rules.Explainer) *explainer {
	return &explainer{rules: rules, backlog: make(chan ruleName, explainerBacklog)}
}

func (e *explainer) run(ctx context.Context) {
	for {
		select {
		case name := <-e.backlog:
			e.rules.Explain(ctx, name.tool, name.rule)
		case <-ctx.Done():
			return
		}
	}
}

func (e *explainer) prepare(tool, rule string) {
	name := ruleName{tool, rule}
	if _, asked := e.asked.Load(name); asked || rule == "" {
		return
	}
	select {
	case e.backlog <- name:
		e.asked.Store(name, true)
	default:
	}
}

// known is empty until the explanation has come.
func (e *explainer) known(tool, rule string) string {
	e.prepare(tool, rule)
	text, _ := e.rules.Known(tool, rule)
	return text
}
