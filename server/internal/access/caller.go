// Package access knows who may call a host, and what each may do at this moment.
package access

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

// The roles.
const (
	RoleCaller   = "caller"
	RoleViewer   = "viewer"
	RoleApprover = "approver"
	RoleAdmin    = "admin"
)

// A Rule is what can change about a caller while its sessions go on.
type Rule struct {
	// Tools are patterns of what it may reach. Nil allows all.
	Tools []string
	// Agents are those that it may run. Nil allows all that do not approve by themselves.
	Agents []string
	// It may make Calls in each Period. Zero means no limit.
	Calls       int
	Period      time.Duration
	SelfApprove bool
	// ShortToken says that its token could be guessed.
	ShortToken bool
	// Generated says that it holds a generated token, and that the settings do not name it.
	Generated bool
}

// A Caller is one name with one token and one role. A change of those revokes it,
// and makes another. It is safe for concurrent use.
type Caller struct {
	Name, Role string

	token  Digest
	seen   sync.Once
	life   context.Context
	revoke context.CancelFunc
	rule   atomic.Pointer[ruleInForce]
	spent  chan<- struct{} // its table's
}

type ruleInForce struct {
	Rule
	bucket   *bucket // nil for no limit
	replaced chan struct{}
}

// Life ends when the caller is revoked.
func (c *Caller) Life() context.Context { return c.life }

// Bind returns a context that also ends with life.
func Bind(ctx, life context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// NoteToken runs f when the caller's token is first shown, which is the first that is known of a hashed one.
func (c *Caller) NoteToken(f func()) { c.seen.Do(f) }

func (c *Caller) Rule() Rule { return c.rule.Load().Rule }

// Changed returns a channel that is closed when the rule may next have changed. Take it before reading that.
func (c *Caller) Changed() <-chan struct{} { return c.rule.Load().replaced }

// Approves reports whether it may answer the approvals of others.
func (c *Caller) Approves() bool { return c.Role == RoleApprover || c.Role == RoleAdmin }

// Allows reports whether it may reach a "plugin/name".
func (c *Caller) Allows(name string) bool {
	patterns := c.rule.Load().Tools
	return c.life.Err() == nil && (patterns == nil || slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(pattern, name) }))
}

// Matches reports whether a pattern covers "plugin/name". One without a "/" is for
// the bare name or, if it has "__", for the alias.
func Matches(pattern, fullName string) bool {
	plugin, name, _ := strings.Cut(fullName, "/")
	if ofPlugin, ofName, full := strings.Cut(pattern, "/"); full {
		return glob(ofPlugin, plugin) && glob(ofName, name)
	} else if strings.Contains(pattern, "__") {
		return glob(pattern, host.Alias(plugin, name))
	}
	return glob(pattern, name)
}

// glob lets a star match the slashes that the name of a server's tool may have.
func glob(pattern, text string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
	return matched
}

// AllowsAgent reports whether it may run an agent.
func (c *Caller) AllowsAgent(name string, autoApproves bool) bool {
	rule := c.Rule()
	if rule.Agents == nil {
		return rule.Generated || !autoApproves
	}
	return slices.Contains(rule.Agents, name)
}

// Spend counts one call against its rate, or says when to try again.
func (c *Caller) Spend() error {
	rule := c.rule.Load()
	if rule.bucket == nil {
		return nil
	}
	wait := rule.bucket.take()
	if wait == 0 {
		wakeup.Signal(c.spent)
		return nil
	}
	seconds := math.Ceil(wait.Seconds())
	err := wire.Errorf(wire.RateLimited, "the caller %q is over its rate of %d calls in %g s, so this did not run; try again in %g s",
		c.Name, rule.Calls, rule.Period.Seconds(), seconds)
	err.RetryAfter = time.Duration(seconds) * time.Second
	return err
}

// TaskOptions returns those of a task that it starts through a door.
func (c *Caller) TaskOptions(source string) host.TaskOptions {
	return host.TaskOptions{Caller: c.Name, Source: source, Allow: c.Allows, Limit: c.Spend}
}
