package workflow

import (
	"regexp"
	"strings"
)

// headRef is a ref that names a pull request's head before any other choice, such as
// "${{ github.head_ref || github.ref }}" or "${{ github.event_name == 'pull_request' && github.head_ref || ” }}".
var headRef = regexp.MustCompile(`(?i)^(?:refs/heads/)?\$\{\{[\s(]*(?:inputs\.[\w-]+\s*\|\|\s*|[^|]*&&\s*)?github\.(?:head_ref|event\.pull_request\.head\.(?:sha|ref))\b|^refs/pull/.+/head$`)

// ChecksOutHead reports whether the job's first checkout of its own repository is of a pull request's head.
func (j *Job) ChecksOutHead() bool {
	for _, step := range j.steps {
		repository := step.values.expand(step.with.get("repository").text()).String()
		own := repository == "" || strings.Contains(repository, "github.repository") || strings.Contains(repository, "pull_request.head.repo")
		if own && strings.HasPrefix(strings.ToLower(step.Uses), "actions/checkout@") {
			return headRef.MatchString(step.values.expand(strings.TrimSpace(step.with.get("ref").text())).String())
		}
	}
	return false
}
