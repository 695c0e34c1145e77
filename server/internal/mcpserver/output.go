package mcpserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/portable"
	"github.com/plughost/plughost/manifest"
)

// An output is a tool's "returns" as clients get it. They hold every result to it.
type output struct {
	schema  json.RawMessage
	wrapped bool // it describes {"result": VALUE}
	rules   func() *manifest.Tool
}

// newOutput returns nil if there is nothing to list.
func newOutput(returns json.RawMessage) *output {
	schema, wrapped := portable.Returns(returns)
	if schema == nil {
		return nil
	}
	return &output{schema, wrapped, sync.OnceValue(func() *manifest.Tool {
		rules := new(manifest.Tool)
		_ = rules.SetReturns(schema) // if it does not compile, the client is the judge
		return rules
	})}
}

// result wraps what a tool returned. The pipeline has checked that, but a hook may
// have changed it since, and a client would throw it away unread.
func (o *output) result(raw json.RawMessage) object {
	structured := raw
	if o.wrapped {
		structured = slices.Concat([]byte(`{"result":`), raw, []byte("}"))
	}
	if err := o.rules().CheckResult(structured); err != nil {
		fields := textResult(fmt.Sprintf("The call succeeded, but its result, as any hooks left it, does not fit the tool's output schema (%v). The result is:\n%s", err, textOf(raw)))
		fields["isError"] = true
		return fields
	}
	fields := textResult(textOf(raw))
	fields["structuredContent"] = structured
	return fields
}
