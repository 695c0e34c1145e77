package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/inspect"
)

// Comparison gathers how two versions answer the same calls. It is not for concurrent use.
type Comparison struct {
	redact func(call *Call, value json.RawMessage, isArgs bool) json.RawMessage
	seed   maphash.Seed

	sum    Findings // all but what the tools have
	tools  map[string]*tool
	fields int
	// differing has the fields that have a difference, in the order in which they were found.
	differing []*field
	oldFailed bool
	// probes and probeTime are what was spent on waiting for something to happen again.
	probes    int
	probeTime time.Duration
}

// tool is what the calls of one tool have shown.
type tool struct {
	compared int
	// oldWorks says that the old version has given something other than a tool error.
	oldWorks bool
	// mendedCalls counts those in which it gave such an error, and the new version a result.
	mendedCalls int

	// results and errors have the fields of calls that all runs end in that way, and outcome has the others.
	results, errors, outcome field
	// unable has the calls that the new version cannot be asked.
	unable   inspect.Difference
	failures failures
}

// NewComparison returns an empty comparison. All that its findings quote has been through redact,
// which is given a call's arguments, a whole result, or the text of an error or a name as a JSON string.
func NewComparison(redact func(call *Call, value json.RawMessage, isArgs bool) json.RawMessage) *Comparison {
	return &Comparison{redact: redact, seed: maphash.MakeSeed()}
}

// Add runs a call on the old version, the new one and the old one again. If the new one
// stands out in a way that is not yet proven, both run on until it is, or looks like chance.
// An error is that of a runner or of ctx, and the call is then not counted.
func (c *Comparison) Add(ctx context.Context, call *Call, old, next Runner) error {
	if call.Fatal {
		c.sum.Unanswered++
		return nil
	}
	t := &trial{Comparison: c, call: call, tool: entry(&c.tools, call.Tool), old: old, next: next}
	return t.run(ctx)
}

// Findings returns what the calls so far have shown. Faults is final once it is set. A
// difference can go again: a lone fault is none once the old version has failed as well.
func (c *Comparison) Findings() Findings {
	found := c.sum
	found.Tools = make(map[string]int, len(c.tools))
	for _, name := range slices.Sorted(maps.Keys(c.tools)) {
		t := c.tools[name]
		found.Tools[name] = t.compared
		if t.isMended() {
			found.Fixed += t.mendedCalls
		}
		if t.unable.Calls > 0 {
			found.Differences = append(found.Differences, t.unable)
		}
		if f := &t.failures; f.refusedFor != "" {
			found.Faults = fmt.Sprintf("`%s` faults in %d of %s that the old version answers; the last: %s",
				name, f.Calls, countOfCalls(f.oldAnswered), f.refusedFor)
		} else if f.proven || f.Calls > 0 && !c.oldFailed {
			found.Differences = append(found.Differences, f.Difference)
		}
	}
	for _, f := range c.differing {
		d := f.difference
		if !c.tools[d.Tool].isMended() && (f.original == nil || f.original.difference.Calls < d.Calls) {
			found.Differences = append(found.Differences, *d)
		}
	}
	found.Noise = slices.DeleteFunc(slices.Clone(found.Noise), func(name string) bool {
		inner, isText := strings.CutPrefix(name, textField)
		return isText && slices.Contains(found.Noise, structuredField+inner)
	})
	return Merge(found)
}

// isMended reports whether the old version has only ever given tool errors, which is how an MCP server
// reports an exception, and the new one has given a result. The old answers are then nothing to go by.
func (t *tool) isMended() bool { return !t.oldWorks && t.mendedCalls > 0 }
