// Package replay keeps a sample of a plugin's calls, and compares how two of its versions answer them.
package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// Call is all that it takes to run a call again.
type Call struct {
	Tool           string // its bare name
	Args           json.RawMessage
	Caller, Source string
	Context        map[string]json.RawMessage
	Meta           json.RawMessage
	Nested         []Nested
	Secrets        []string // that its arguments may repeat from the calls that led to it
	// Entangled says that it may have written by another way than a call of its own, so it is not to run again.
	Entangled bool
	// Fatal says that it crashed or timed out the old version, so it is never run again.
	Fatal bool
}

// Nested is a call that the handler made, with its answer.
type Nested struct {
	Tool         string
	Args, Result json.RawMessage
	Err          *wire.Error
}

// Answer is what one version made of a call.
type Answer struct {
	Result json.RawMessage
	Err    *wire.Error
	// Fault says that it ended in an exception, a timeout or a crash.
	Fault bool
	// Missing says why this version cannot be asked, such as "the tool is gone".
	Missing string
	// Refused names a nested call that it made, and that a replay may not make.
	Refused string
}

// Runner runs a call on one version. An error calls the comparison off.
type Runner func(context.Context, *Call) (Answer, error)

// bytes returns about how much memory a clone takes.
func (c *Call) bytes() int {
	const overhead = 100 // of a struct, or of an entry in a map
	n := overhead + len(c.Tool) + len(c.Args) + len(c.Caller) + len(c.Source) + len(c.Meta)
	for name, value := range c.Context {
		n += overhead + len(name) + len(value)
	}
	for _, nested := range c.Nested {
		n += overhead + len(nested.Tool) + len(nested.Args) + len(nested.Result)
		if err := nested.Err; err != nil {
			n += len(err.Message) + len(err.Original)
		}
	}
	return n
}

// clone shares no buffer with c: a short slice could keep a whole request alive.
func (c *Call) clone() *Call {
	kept := &Call{
		Tool: strings.Clone(c.Tool), Args: bytes.Clone(c.Args), Caller: strings.Clone(c.Caller),
		Source: strings.Clone(c.Source), Meta: bytes.Clone(c.Meta), Fatal: c.Fatal, Entangled: c.Entangled, Secrets: slices.Clone(c.Secrets),
	}
	if c.Context != nil {
		kept.Context = make(map[string]json.RawMessage, len(c.Context))
	}
	for name, value := range c.Context {
		kept.Context[name] = bytes.Clone(value)
	}
	for _, nested := range c.Nested {
		nested.Args, nested.Result = bytes.Clone(nested.Args), bytes.Clone(nested.Result)
		if nested.Err != nil {
			nested.Err = new(*nested.Err)
		}
		kept.Nested = append(kept.Nested, nested)
	}
	return kept
}

func (a Answer) failedWith(code wire.Code) bool { return a.Err != nil && a.Err.Code == code }

// failed reports whether the answer says nothing of the call: it is a fault or an outage.
func (a Answer) failed() bool { return a.Fault || a.failedWith(wire.Unavailable) }
