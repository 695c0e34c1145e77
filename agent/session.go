package agent

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/history"
	"github.com/plughost/plughost/host"
)

// maxTurn leaves room for a history beside the turn, in one message to a plugin.
const maxTurn = chat.MaxSize / 2

// ownerOf returns whose conversations a caller has. Those that are not named share theirs.
func ownerOf(caller string) string {
	if caller == host.AdminCaller || caller == host.DefaultCaller {
		return ""
	}
	return caller
}

// ownSession returns a session's name as plugins see it: "~OWNER~SESSION". So one that stores
// conversations keeps callers apart without knowing of them. The shared sessions keep their
// plain names, except any that could pass for an owner's.
func ownSession(owner, session string) string {
	looksOwned := strings.HasPrefix(session, "~") && strings.Count(session, "~") > 1
	if session == "" || owner == "" && !looksOwned {
		return session
	}
	return "~" + strings.ReplaceAll(url.PathEscape(owner), "~", "%7E") + "~" + session
}

func (r *run) loadHistory(ctx context.Context) error {
	if r.request.Session == "" {
		return nil
	}
	if filled, err := r.loadFromSlot(ctx); filled || err != nil {
		return err
	}
	return r.useDefault(ctx, "the session's history cannot be read, so the task did not run", func(owner string) ([]json.RawMessage, error) {
		return r.sessions.Load(ctx, owner, r.request.Session)
	})
}

func (r *run) loadFromSlot(ctx context.Context) (filled bool, _ error) {
	return r.slot(ctx, sessionStore, object{"action": "load", "session": r.request.Session}, func(decision json.RawMessage) (err error) {
		r.history, err = chat.Messages(chat.Encode(decision))
		return err
	})
}

// useDefault takes the history from the default store, which in a fleet can fail.
// No hook may repeat that, since a turn whose save has failed may be stored all the same.
func (r *run) useDefault(ctx context.Context, failure string, use func(owner string) ([]json.RawMessage, error)) error {
	history, err := use(ownerOf(r.request.Caller))
	switch {
	case err == nil:
		r.history = history
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return r.fail(ctx, sessionStore, errorf(host.Unavailable, "%s: %v", failure, err))
}

// saveTurn reads the session's history again, since another task may have added to it meanwhile.
func (r *run) saveTurn(ctx context.Context, output json.RawMessage) error {
	r.endTurn(output)
	r.turn = history.Fit(r.turn, maxTurn)
	session := r.request.Session
	if session == "" {
		return nil
	}
	unlock, err := r.lockSession(ctx, session)
	if err != nil {
		return err
	}
	defer unlock()
	filled, err := r.loadFromSlot(ctx)
	if filled && err == nil {
		filled, err = r.slot(ctx, sessionStore, object{"action": "save", "session": session, "messages": slices.Concat(r.history, r.turn)},
			func(json.RawMessage) error { return nil })
	}
	if filled || err != nil {
		return err
	}
	return r.useDefault(ctx, "the task has run, but the session may lack its turn", func(owner string) ([]json.RawMessage, error) {
		return r.sessions.Append(ctx, owner, session, r.turn)
	})
}

// endTurn ends the turn with the output as the caller gets it, so that what a hook removed is not kept.
func (r *run) endTurn(output json.RawMessage) {
	if len(r.turn) == 0 {
		r.turn = append(r.turn, chat.Message("user", r.input))
	}
	last := &r.turn[len(r.turn)-1]
	if chat.Role(*last) == "assistant" {
		*last = chat.With(*last, "content", asText(output))
	} else {
		r.turn = append(r.turn, chat.Message("assistant", asText(output)))
	}
}

// asText returns a string's text, and any other value as JSON.
func asText(value json.RawMessage) string {
	if text, ok := chat.String(value); ok {
		return text
	}
	return string(chat.Encode(value))
}

func (r *run) notifyPersist(ctx context.Context) {
	// The answer has been sent, so there is nobody left to tell of an error.
	_ = r.task.Notify(ctx, sessionPersist, object{"session": r.request.Session, "messages": slices.Concat(r.history, r.turn)})
}

// lockSession waits until no other task saves its turn in a session, or ctx ends.
func (a *Agent) lockSession(ctx context.Context, session string) (unlock func(), err error) {
	saved := make(chan struct{})
	for {
		other, taken := a.saving.LoadOrStore(session, saved)
		if !taken {
			return func() {
				a.saving.Delete(session)
				close(saved)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
