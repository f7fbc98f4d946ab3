package ciclient

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/google/go-github/v60/github"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	// maxHelpedRules bounds the requests that one list of alerts can cause.
	maxHelpedRules = 30
	helpStands     = 30 * 24 * time.Hour
)

type alertJSON struct {
	github.Alert
	Repository ignored      `json:"repository"`
	Rule       ruleInfoJSON `json:"rule"`
}

type ruleInfoJSON struct {
	github.Rule
	HelpURI string `json:"help_uri"`
}

type listedAlert struct {
	ci.Alert
	Open bool
	// HasHelp is false when Finding.Help is only the rule's description.
	HasHelp bool
}

// Alerts lists the open code scanning alerts of a full ref. An alert whose rule's help cannot be had has the rule's description.
func (c *Client) Alerts(ctx context.Context, repo ci.Repo, ref string, reuse ci.Reuse) ([]ci.Alert, error) {
	ofRef := "/code-scanning/alerts?ref=" + url.QueryEscape(ref)
	listed, err := list[alertJSON, listedAlert]{
		// The witness takes in closed alerts, so that it changes when one on a later page is fixed or dismissed.
		query:   query{resource: ofRef + "&state=open", needs: readAlerts, witness: ofRef + "&sort=updated&direction=desc&per_page=1"},
		convert: (*alertJSON).convert,
		id:      func(a listedAlert) int64 { return int64(a.Number) },
	}.all(ctx, c, repo, reuse)
	if err != nil {
		return nil, err
	}
	listed = slices.DeleteFunc(listed, func(a listedAlert) bool { return !a.Open })
	helps := c.ruleHelps(ctx, repo, listed, reuse.Retry)
	var alerts []ci.Alert
	for _, a := range listed {
		if help := helps[a.rule()]; help != nil {
			a.Finding.Help, a.Finding.RuleURL = cmp.Or(help.Text, a.Finding.Help), cmp.Or(a.Finding.RuleURL, help.URL)
		}
		alerts = append(alerts, a.Alert)
	}
	return alerts, ctx.Err()
}

func (a *alertJSON) convert() (listedAlert, bool) {
	instance := a.GetMostRecentInstance()
	location := instance.GetLocation()
	finding := ci.Finding{
		// The API passes on the region of the tool's SARIF: columns from 1 in UTF-16 units, the end exclusive.
		Location: ci.Location{Path: location.GetPath(), Span: ci.Span{
			Line:      max(0, location.GetStartLine()),
			Column:    max(0, location.GetStartColumn()),
			EndLine:   max(0, location.GetEndLine()),
			EndColumn: max(0, location.GetEndColumn()),
			Unit:      ci.UTF16,
		}},
		Severity: severityOf(a.Rule.GetSeverity()),
		Tool:     a.GetTool().GetName(),
		Rule:     cmp.Or(a.Rule.GetID(), a.Rule.GetName()),
		Message:  cmp.Or(instance.GetMessage().GetText(), a.Rule.GetDescription(), a.Rule.GetName()),
		Origin:   ci.FromCodeScanning,
		Help:     cmp.Or(a.Rule.GetHelp(), a.Rule.GetFullDescription(), a.Rule.GetDescription()),
		RuleURL:  a.Rule.HelpURI,
		URL:      a.GetHTMLURL(),
	}
	return listedAlert{
		Alert:   ci.Alert{Number: a.GetNumber(), Analysed: instance.GetCommitSHA(), Finding: finding},
		Open:    cmp.Or(a.GetState(), "open") == "open" && cmp.Or(instance.GetState(), "open") == "open",
		HasHelp: a.Rule.GetHelp() != "",
	}, a.GetNumber() > 0
}

func (a listedAlert) rule() string { return fmt.Sprintf("%q %q", a.Finding.Tool, a.Finding.Rule) }

type ruleHelp struct{ Text, URL string }

// ruleHelps fetches what the list left out, from one alert of each rule.
func (c *Client) ruleHelps(ctx context.Context, repo ci.Repo, alerts []listedAlert, retry bool) map[string]*ruleHelp {
	helps := map[string]*ruleHelp{}
	var fetches sync.WaitGroup
	for _, alert := range alerts {
		if alert.HasHelp || helps[alert.rule()] != nil || len(helps) == maxHelpedRules {
			continue
		}
		help := &ruleHelp{}
		helps[alert.rule()] = help
		q := query{resource: fmt.Sprintf("/code-scanning/alerts/%d", alert.Number), storedAs: "help of " + alert.rule()}
		fetches.Go(func() {
			*help, _ = askObject(ctx, c, repo, ci.Reuse{For: helpStands, Retry: retry}, q, func(a *alertJSON) (ruleHelp, bool) {
				return ruleHelp{cmp.Or(a.Rule.GetHelp(), a.Rule.GetFullDescription()), a.Rule.HelpURI}, a.Number != nil || a.Rule.ID != nil
			})
		})
	}
	fetches.Wait()
	return helps
}
