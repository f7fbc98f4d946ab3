package joblog

import (
	"cmp"
	"regexp"
	"strings"
)

var actionName = regexp.MustCompile(`^(?:[\w.*-]+/[\w./*-]+@\S+|\./\S*|docker://\S+)$`)

// headerReader reads the group that opens a step: the script and its shell, or the action's inputs.
type headerReader struct {
	script strings.Builder
	// section is the latest of "shell", "with" and "env".
	section string
}

// add reports whether the header goes on.
func (h *headerReader) add(step *Step, text string) bool {
	switch trimmed := strings.TrimRight(text, " \t"); {
	case trimmed == "##[endgroup]":
		return false
	case h.section == "" && step.Uses == "" && strings.HasPrefix(text, "shell: "):
		h.section, step.Shell = "shell", clip([]byte(text[len("shell: "):]), maxQuoteBytes)
	case (trimmed == "with:" || trimmed == "env:") && (h.section != "" || step.Uses != "" || h.script.Len() == 0):
		h.section = strings.TrimSuffix(trimmed, ":")
	case h.section == "with":
		name, value, ok := strings.Cut(trimmed, ": ")
		if name, indented := strings.CutPrefix(name, "  "); ok && indented && !strings.Contains(name, " ") && len(step.With) < maxInputs {
			if step.With == nil {
				step.With = map[string]string{}
			}
			step.With[clip([]byte(name), maxQuoteBytes)] = clip([]byte(value), maxQuoteBytes)
		}
	case h.section == "" && h.script.Len() < MaxScriptBytes:
		h.script.WriteString(text + "\n")
	}
	return true
}

func (h *headerReader) scriptOr(header string) string {
	return cmp.Or(clip([]byte(strings.Trim(h.script.String(), "\n")), MaxScriptBytes), header)
}
