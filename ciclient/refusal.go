package ciclient

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ci-lsp/ci-lsp/internal/ci"
)

const (
	refusalStands = time.Hour
	// firstLogWait is how long a log's first 404 stands, since the log may still be on its way. Each further one stands four times as long.
	firstLogWait = 15 * time.Second
)

// permission is a kind of data that a token may be denied as a whole.
type permission string

const (
	readChecks    permission = "checks"
	readLogs      permission = "logs"
	readArtifacts permission = "artifacts"
	readAlerts    permission = "code scanning alerts"
)

func (p permission) needsToken() bool { return p != "" && p != readChecks }

// deniedBy reports whether a refusal holds for the whole repository.
func (p permission) deniedBy(refused *ci.ProviderError) bool {
	if p == "" || refused.Cause != ci.Forbidden {
		return p != "" && refused.Cause == ci.NoToken
	}
	return p == readAlerts || strings.Contains(refused.Detail, "not accessible by")
}

type refusal struct {
	Failure ci.ProviderError
	Mark    string
	At      time.Time
	For     time.Duration
	// Final is set where no change to the token's permissions would help, so a retry is not sent.
	Final bool
}

func (r refusal) stands(now time.Time) bool { return now.Sub(r.At).Abs() < r.For }

// unlessRefused runs ask unless a stored refusal of the resource stands, and stores the one that it meets.
func (s *session) unlessRefused(ctx context.Context, resource string, needs permission, ask func() error) error {
	if !s.token.absent() || !needs.needsToken() {
		return s.rememberRefusal(resource, needs, ask)
	}
	if s.host.hostedByGitHub() {
		return needsToken(needs)
	}
	// Another server may allow it. Asking in turn makes one refusal do for a burst.
	turn := s.host.anonymousTurn
	if err := turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer turn.Release(1)
	return s.rememberRefusal(resource, needs, func() error {
		err := ask()
		if cause := ci.CauseOf(err); cause == ci.Forbidden || cause == ci.NoToken {
			return needsToken(needs)
		}
		return err
	})
}

func needsToken(needs permission) error {
	return failure(ci.NoToken, "GitHub gives "+string(needs)+" only with a token, also for a public repository")
}

func (s *session) rememberRefusal(resource string, needs permission, ask func() error) error {
	ownKey, deniedKey := s.key("refusals", resource), s.key("denied", string(needs))
	own := load[[]refusal](s.store, ownKey)
	var denied refusal
	if needs != "" {
		denied = load[refusal](s.store, deniedKey)
	}
	if standing := s.standingRefusal(own, denied); standing != nil {
		return standing
	}

	err := ask()
	refused, _ := errors.AsType[*ci.ProviderError](err)
	switch {
	case err == nil:
		if own != nil {
			s.store.Delete(ownKey)
		}
		if denied.For != 0 {
			s.store.Delete(deniedKey)
		}
	case refused == nil || !isRefusal(refused.Cause):
	case needs.deniedBy(refused):
		final := needs == readChecks && strings.Contains(refused.Detail, "personal access token")
		save(s.store, deniedKey, refusal{Failure: *refused, At: s.now(), For: refusalStands, Final: final})
	default:
		save(s.store, ownKey, s.withRefusal(own, refused, needs))
	}
	return err
}

func (s *session) standingRefusal(own []refusal, denied refusal) error {
	// A retry overrules only what was known when the user asked for it.
	stands := func(r refusal) bool { return r.stands(s.now()) && (!s.reuse.Retry || r.At.After(s.asked)) }
	for _, r := range own {
		if r.Failure.Cause == ci.Expired || r.Mark == s.reuse.Mark && stands(r) {
			return &r.Failure
		}
	}
	if stands(denied) || denied.stands(s.now()) && denied.Final {
		return &denied.Failure
	}
	return nil
}

func (s *session) withRefusal(own []refusal, refused *ci.ProviderError, needs permission) []refusal {
	next := refusal{Failure: *refused, Mark: s.reuse.Mark, At: s.now(), For: refusalStands}
	if needs == readLogs && refused.Cause == ci.NotFound {
		next.For = firstLogWait
		if len(own) > 0 {
			next.For = own[0].For
			if !own[0].stands(s.now()) {
				next.For = min(4*next.For, refusalStands)
			}
		}
	}
	own = slices.DeleteFunc(own, func(r refusal) bool { return r.Mark == next.Mark || !r.stands(s.now()) })
	return append([]refusal{next}, own[:min(len(own), maxMarks-1)]...)
}
