package server

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"go.lsp.dev/protocol"

	"github.com/ci-lsp/ci-lsp/internal/workspace"
)

const (
	// section is the name of our part of the editor's configuration.
	section = "ci-lsp"
	// settingsGrace is how long the first findings wait for the editor's configuration, which may hide them.
	settingsGrace = 500 * time.Millisecond
)

// settings joins the three ways in which a client gives them. Key by key, each overrides the one before.
type settings struct {
	client *client
	apply  func(workspace.Settings)

	mu                      sync.Mutex
	initial, pushed, pulled json.RawMessage
	// changes counts notices of change, so that a late answer to an earlier pull is dropped.
	changes    int
	complaints []string
}

func (c *settings) start() {
	if c.client.Workspace.DidChangeConfiguration.DynamicRegistration {
		c.client.tasks.start(c.register)
	}
	if !c.client.Workspace.Configuration {
		c.update(func() {})
		return
	}
	impatience := time.AfterFunc(settingsGrace, func() { c.update(func() {}) })
	c.client.tasks.start(func(ctx context.Context) {
		defer impatience.Stop()
		c.pull(ctx, 0)
	})
}

// register asks for notices of change, which some clients send only then.
func (c *settings) register(ctx context.Context) {
	_ = c.client.call(ctx, protocol.MethodClientRegisterCapability, &protocol.RegistrationParams{
		Registrations: []protocol.Registration{{
			ID: section, Method: protocol.MethodWorkspaceDidChangeConfiguration,
			RegisterOptions: protocol.LSPAny(`{"section":"` + section + `"}`),
		}},
	}, nil)
}

func (s *server) didChangeConfiguration(params configurationParams) {
	s.settings.changed(params.Settings)
}

// changed takes our section if the notice holds it, and asks for it if not.
func (c *settings) changed(given json.RawMessage) {
	ours, named := sectionOf(given)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes++
	c.pushed = ours
	if !named && c.client.Workspace.Configuration {
		change := c.changes
		c.client.tasks.start(func(ctx context.Context) { c.pull(ctx, change) })
		return
	}
	c.pulled = nil
	c.join()
}

func (c *settings) pull(ctx context.Context, change int) {
	var answers []protocol.LSPAny
	question := &protocol.ConfigurationParams{Items: []protocol.ConfigurationItem{{Section: new(section)}}}
	err := c.client.call(ctx, protocol.MethodWorkspaceConfiguration, question, &answers)
	c.update(func() {
		if err == nil && len(answers) > 0 && change == c.changes {
			c.pulled = json.RawMessage(answers[0])
		}
	})
}

func (c *settings) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.join()
}

func (c *settings) join() {
	initial, _ := sectionOf(c.initial)
	joined, complaints := workspace.ParseSettings(initial, c.pushed, c.pulled)
	c.apply(joined)
	if len(complaints) > 0 && !slices.Equal(complaints, c.complaints) {
		c.client.tasks.start(func(context.Context) {
			c.client.tell(protocol.MessageTypeWarning, "ci-lsp: "+strings.Join(complaints, " "))
		})
	}
	c.complaints = complaints
}

// sectionOf is our section of a whole configuration. Some clients send the section alone.
func sectionOf(configuration json.RawMessage) (ours json.RawMessage, named bool) {
	var sections map[string]json.RawMessage
	if json.Unmarshal(configuration, &sections) == nil && sections[section] != nil {
		return sections[section], true
	}
	return configuration, false
}
