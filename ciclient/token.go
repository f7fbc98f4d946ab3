package ciclient

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/config"
)

const (
	// ghTimeout bounds a gh that waits on a locked keyring.
	ghTimeout        = 10 * time.Second
	fromGh           = "gh"
	fallbackVariable = "CI_LSP_FALLBACK_TOKEN"
)

// token is a secret and where it came from. The zero value is no token.
type token struct {
	secret string
	source string
	// id stands for the secret in cache keys.
	id string
}

func newToken(secret, source string) token {
	if secret = strings.TrimSpace(secret); secret == "" {
		return token{}
	}
	sum := sha256.Sum256([]byte(secret))
	return token{secret: secret, source: source, id: hex.EncodeToString(sum[:16])}
}

func (t token) absent() bool { return t.secret == "" }

func (t token) wellFormed() bool {
	return !strings.ContainsFunc(t.secret, func(r rune) bool { return r < ' ' || r > '~' })
}

// redact removes the secret from text that a server may have echoed it in.
func (t token) redact(text string) string {
	// Anything shorter is a placeholder, and would match ordinary words.
	const shortestSecret = 6
	if len(t.secret) < shortestSecret {
		return text
	}
	return strings.ReplaceAll(text, t.secret, "***")
}

// findToken looks where gh does, in gh's order. It passes over a rejected token in hosts.yml,
// because gh renews an expiring token only when it is run.
func findToken(ctx context.Context, hostName string, isRejected func(token) bool) token {
	variables := []string{"GH_TOKEN", "GITHUB_TOKEN"}
	if auth.IsEnterprise(hostName) {
		variables = []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	}
	for _, variable := range variables {
		if found := newToken(os.Getenv(variable), variable); !found.absent() {
			return found
		}
	}
	secret, _ := readGhHosts().Get([]string{hostName, "oauth_token"})
	written := newToken(secret, fromGh)
	if !written.absent() && !isRejected(written) {
		return written
	}
	if found := askGh(ctx, hostName); !found.absent() {
		return found
	}
	if written.absent() && hostName == dotCom {
		return newToken(os.Getenv(fallbackVariable), fallbackVariable)
	}
	return written
}

// askGh stands in for go-gh's own lookup, which has no time limit and reads gh's files only once.
func askGh(ctx context.Context, hostName string) token {
	program := os.Getenv("GH_PATH")
	if program == "" {
		program = "gh"
	}
	ctx, cancel := context.WithTimeout(ctx, ghTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "auth", "token", "--hostname", hostName)
	command.Env = append(os.Environ(), "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return token{}
	}
	return newToken(string(output), fromGh)
}

func ghHostsFile() string { return filepath.Join(config.ConfigDir(), "hosts.yml") }

func readGhHosts() *config.Config {
	var text []byte
	// With no home folder the path is relative, and would name a file of the user's checkout.
	if file := ghHostsFile(); filepath.IsAbs(file) || os.Getenv("GH_CONFIG_DIR") != "" {
		text, _ = os.ReadFile(file)
	}
	return config.ReadFromString(string(text))
}

// ghHostsStamp changes when the user logs in or out of gh, or switches account.
func ghHostsStamp() string {
	info, err := os.Stat(ghHostsFile())
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
