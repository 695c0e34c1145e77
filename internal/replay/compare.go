package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
)

// Comparison gathers how two versions answer the same calls.
type Comparison struct {
	redact func(call *Call, value json.RawMessage, isArgs bool) json.RawMessage
	sum    Findings
	calls  map[string]int
	fields map[[2]string]inspect.Difference
}

func NewComparison(redact func(call *Call, value json.RawMessage, isArgs bool) json.RawMessage) *Comparison {
	return &Comparison{redact: redact, calls: map[string]int{}, fields: map[[2]string]inspect.Difference{}}
}

// Add runs a call on both versions.
func (c *Comparison) Add(ctx context.Context, call *Call, old, next Runner) error {
	if call.Fatal {
		c.sum.Unanswered++
		return nil
	}
	var runs [3]Answer
	for i, run := range []Runner{old, next, old} {
		var err error
		if runs[i], err = run(ctx, call); err != nil {
			return err
		}
	}
	if why := cmp.Or(runs[0].Missing, runs[0].Refused); why != "" {
		c.sum.Skipped, c.sum.WhySkipped = c.sum.Skipped+1, why
		return nil
	} else if runs[0].failed() && runs[1].failed() {
		c.sum.Unanswered++
		return nil
	}
	c.sum.Compared++
	c.calls[call.Tool]++
	if runs[0].failed() {
		c.sum.Fixed++
		return nil
	} else if runs[1].Fault {
		c.sum.Faults = fmt.Sprintf("`%s` faults in a call that the old version answers", call.Tool)
		return nil
	}
	var fields [3]map[string]json.RawMessage
	all := map[string]json.RawMessage{}
	for i, run := range runs {
		result := c.redact(call, run.Result, false)
		if fields[i] = jsondoc.Members(result); fields[i] == nil {
			fields[i] = map[string]json.RawMessage{"": result}
		}
		maps.Copy(all, fields[i])
	}
	for name := range all {
		if was, is := fields[0][name], fields[1][name]; string(was) != string(fields[2][name]) {
			c.sum.Noise = Merge(c.sum, Findings{Noise: []string{name}}).Noise
		} else if string(was) != string(is) {
			d := c.fields[[2]string{call.Tool, name}]
			d.Tool, d.Field, d.Calls = call.Tool, name, d.Calls+1
			if len(d.Examples) < maxExamples {
				d.Examples = append(d.Examples, inspect.Example{Args: c.redact(call, call.Args, true), Old: was, New: is})
			}
			c.fields[[2]string{call.Tool, name}] = d
		}
	}
	return nil
}

// Findings returns what the calls so far have shown.
func (c *Comparison) Findings() Findings {
	found := c.sum
	for _, d := range c.fields {
		d.Of = c.calls[d.Tool]
		found.Differences = append(found.Differences, d)
	}
	return Merge(found)
}
