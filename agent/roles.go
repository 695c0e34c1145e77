package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/host"
)

// cooldownTime is how long a degraded tool goes last. Then it has its place for
// one call, since a tool that is never called could never heal.
const cooldownTime = 30 * time.Second

// roleCaller takes a skill's tool calls, and for a role tries its tools in turn.
func (a *Agent) roleCaller(roles map[string][]string) func(context.Context, *host.Task, string, json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, from *host.Task, name string, args json.RawMessage) (result json.RawMessage, err error) {
		tools, isRole := roles[name]
		if !isRole {
			return from.CallTool(ctx, name, args)
		}
		for _, tool := range a.cooldown.order(tools, a.host.Plugins(), time.Now()) {
			if result, err = from.CallTool(ctx, tool, args); err == nil || isFinal(ctx, err) {
				break
			}
		}
		return result, err
	}
}

// isFinal reports whether trying another way would get around a refusal, or
// work for a caller that has left.
func isFinal(ctx context.Context, err error) bool {
	return errors.Is(err, host.Denied) || errors.Is(err, host.ConfirmationRequired) || ctx.Err() != nil
}

// cooldown remembers since when each degraded tool has gone last.
type cooldown struct {
	mu    sync.Mutex
	since map[string]time.Time
}

// order returns tools with those that are cooling down last.
func (c *cooldown) order(tools []string, plugins []host.Status, now time.Time) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var first, last []string
	for _, tool := range tools {
		since, cooling := c.since[tool]
		switch {
		case !isDegraded(tool, plugins):
			delete(c.since, tool)
			first = append(first, tool)
		case !cooling:
			c.since[tool], last = now, append(last, tool)
		case now.Sub(since) >= cooldownTime:
			c.since[tool], first = now, append(first, tool)
		default:
			last = append(last, tool)
		}
	}
	return append(first, last...)
}

func isDegraded(tool string, plugins []host.Status) bool {
	return slices.ContainsFunc(plugins, func(p host.Status) bool {
		return p.State == "degraded" && slices.Contains(p.Tools, strings.TrimPrefix(tool, p.Name+"/"))
	})
}
