package resolve

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/plughost/plughost/internal/redact"
)

const (
	toolTimeout = 10 * time.Minute
	shownLines  = 12
)

// A tool is npm, uv, pip or git, in a folder of ours.
type tool struct {
	name    string
	command []string // the program, and the arguments of every run
	dir     string
	env     []string // added to the user's
	secrets []string
}

// run returns the standard output. The tool has no terminal, so it cannot wait for an answer.
func (t tool) run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("it took more than %v", toolTimeout))
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, t.command[0], slices.Concat(t.command[1:], args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.dir, &stdout, &stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), namesRepository.MatchString), t.env...)
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never", "NO_COLOR=1")
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // ssh may leave a shared connection behind
		return stdout.Bytes(), nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s is not on PATH: install it", t.command[0])
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s was stopped: %w", t.name, context.Cause(ctx))
	default:
		return nil, fmt.Errorf("%s failed:\n%s", t.name, cmp.Or(lastLines(t.redact(stderr.String())), err.Error()))
	}
}

// namesRepository matches the variables by which a git hook's repository would take the place of ours.
var namesRepository = regexp.MustCompile(`^GIT_(?:DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR)=`)

func (t tool) redact(text string) string {
	secrets := t.secrets
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		secrets = slices.Concat(secrets, redact.Credentials(name, value))
	}
	return new(redact.Set).Redact(WithoutLogins(text), secrets...)
}

var noise = regexp.MustCompile(`^\s*$|^npm (?:error|ERR!)\s*$|^npm \S+ +(?:at |A complete log|Log files|You can rerun)|^npm (?:warn|notice)|^\[notice\]`)

func lastLines(text string) string {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), noise.MatchString)
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}

var (
	// Over HTTP a user's name is often a token. Over SSH it is needed, and no secret.
	login = regexp.MustCompile(`(?i)(https?://)[^/\s"]*@|(://[^/\s:@"]*):[^/\s"]*(@)`)
	query = regexp.MustCompile(`(?i)(https?://[^\s"?]*)\?[^\s"'#]*`)
)

// WithoutLogins takes what may be a password out of each URL in a text.
func WithoutLogins(text string) string {
	return query.ReplaceAllString(login.ReplaceAllString(text, "$1$2$3"), "$1")
}
