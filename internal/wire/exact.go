package wire

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/protocol/exact"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// ExactHook wraps a hook in any language, so that what it did not change is
// passed on exactly as it came.
func ExactHook(f Func) Func {
	unknown, _ := exact.LanguageNamed("")
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := f(ctx, c, in)
		if out == nil && err == nil {
			return nil, nil
		}
		return restoreHookResult(exact.NewLink(nil, unknown), in, out, err)
	}
}

// exactProcess restores the values that the language of one process rounds.
type exactProcess struct {
	dialect     string                          // from its handshake
	plainConfig atomic.Pointer[json.RawMessage] // the last config that had nothing to restore

	mu    sync.Mutex
	state json.RawMessage // that of on_load, if the language rounds any of it
}

// wrap restores the results of a handler. In an unknown language it does so
// only for hooks: a number from a tool that looks rounded may be the tool's own.
func (p *exactProcess) wrap(name string, f Func) Func {
	language, known := exact.LanguageNamed(p.dialect)
	isHook := strings.HasPrefix(name, HookPrefix)
	if !known && isHook {
		return ExactHook(f)
	} else if !known {
		return f
	}
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		link := exact.NewLink(c.Link, language)
		if c.Config != nil && c.Config != p.plainConfig.Load() && !link.Note(*c.Config) {
			p.plainConfig.Store(c.Config)
		}
		given := in
		if name == OnLoad || name == OnUnload {
			given = p.loadedState(name, language, in)
		}
		link.Note(given)
		c.Link = link
		out, err := f(ctx, c, in)
		if isHook {
			return restoreHookResult(link, in, out, err)
		}
		return link.Restore(out, given), err
	}
}

// loadedState keeps the state of on_load, for that of on_unload to be compared with.
func (p *exactProcess) loadedState(name string, language exact.Language, in json.RawMessage) json.RawMessage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name == OnLoad {
		if p.state = nil; language.Rounds(in) {
			p.state = in
		}
	}
	return p.state
}

// restoreHookResult restores a hook's payload, answer or retry. The hook fails
// if a number cannot be restored, since the call would go on with another.
func restoreHookResult(link *exact.Link, payload, out json.RawMessage, err error) (json.RawMessage, error) {
	was := payload
	verdict, isVerdict := errors.AsType[*Verdict](err)
	switch {
	case isVerdict && verdict.Retry != nil:
		out = verdict.Retry
	case isVerdict:
		out, was = verdict.Answer, nil
		jsonscan.Members(payload, func(key, value []byte) {
			if string(key) == "result" {
				was = value
			}
		})
	case err != nil:
		return nil, err
	}
	out, lost := link.RestoreHook(payload, out, was)
	switch {
	case lost != nil:
		return nil, Errorf(Invalid, "a hook moved the number %s, which in its language stands for several different ones in this call: write them as strings", lost)
	case !isVerdict:
		return out, nil
	case verdict.Retry != nil:
		return nil, &Verdict{Retry: out}
	}
	return nil, &Verdict{Answer: out}
}
