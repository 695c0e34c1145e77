package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

var errNotLoading = errors.New("tools can be added only in OnLoad")

// AddTool offers a tool that the manifest does not list. It works only in
// OnLoad, and the tool stays until the next OnLoad. If f is what [Describe]
// returned, tool has only a Name.
func (c Call) AddTool(tool Tool, f Func) error {
	l := c.loading
	if l == nil {
		return errNotLoading
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.ended:
		return errNotLoading
	case f == nil:
		return fmt.Errorf("the tool %q needs a function", tool.Name)
	case l.funcs[tool.Name] != nil:
		return fmt.Errorf("the tool %q was added already", tool.Name)
	}
	d := descriptionOf(f)
	if d.tool == nil {
		d = description{tool: &tool}
	} else if !reflect.DeepEqual(tool, Tool{Name: tool.Name}) {
		return fmt.Errorf("the tool %q is described twice: give AddTool only its Name", tool.Name)
	}
	entry, err := d.entry(tool.Name)
	if err != nil {
		return err
	}
	l.tools, l.funcs[tool.Name] = append(l.tools, entry), withParameters(d.parameters(), f)
	return nil
}

// loading gathers the tools that one OnLoad adds.
type loading struct {
	mu    sync.Mutex
	ended bool
	tools []Tool
	funcs map[string]Func
}

// addedTools holds the functions that the last successful on_load added.
type addedTools struct {
	funcs atomic.Pointer[map[string]Func]
}

// collect makes the on_load handler, whose result lists the tools that load added.
func (a *addedTools) collect(load func(context.Context, Call, json.RawMessage) error) Func {
	return func(ctx context.Context, c Call, state json.RawMessage) (json.RawMessage, error) {
		if jsonscan.IsNull(state) {
			state = nil
		}
		l := &loading{funcs: map[string]Func{}}
		c.loading = l
		err := load(ctx, c, state)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.ended = true; err != nil {
			return nil, err
		}
		a.funcs.Store(&l.funcs)
		if l.tools == nil {
			return nil, nil
		}
		return protocol.Encode(protocol.Loaded{Tools: protocol.Encode(l.tools)}), nil
	}
}

// or returns a tool that runs the added function of its name, or else fallback.
func (a *addedTools) or(fallback Func) Func {
	if fallback == nil {
		return nil
	}
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		if funcs := a.funcs.Load(); funcs != nil && (*funcs)[c.Event()] != nil {
			return (*funcs)[c.Event()](ctx, c, in)
		}
		return fallback(ctx, c, in)
	}
}

func noSuchTool(_ context.Context, c Call, _ json.RawMessage) (json.RawMessage, error) {
	return nil, fmt.Errorf("there is no tool %q", c.Event())
}
