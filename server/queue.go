package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/spent"
)

// What one caller may have in the queue.
const (
	maxApprovals     = 100
	maxApprovalBytes = 4 << 20
)

// The queue has the risky calls of callers who cannot confirm their own, from every door.
// No call waits in it: its caller makes it again, so an approval outlasts a restart.
type queue struct {
	*Access
	store SharedApprovalStore
	spent *spent.List
}

// unspent is a store without the used approvals that a restore has brought back.
type unspent struct {
	SharedApprovalStore
	spent *spent.List
}

func approvalKey(id string) string { return "approval/" + id }

// Approvals deletes those again, or they would keep their calls from being asked for anew.
func (s unspent) Approvals(ctx context.Context, caller string) (kept []inspect.Approval, _ error) {
	all, err := s.SharedApprovalStore.Approvals(ctx, caller)
	for _, a := range all {
		if !s.spent.Has(approvalKey(a.ID)) {
			kept = append(kept, a)
		} else if err == nil {
			_, err = s.TakeApproval(ctx, a.ID)
		}
	}
	return kept, err
}

// take reports whether it was this call that used an approval up.
func (q *queue) take(ctx context.Context, a inspect.Approval) (bool, error) {
	taken, err := q.store.TakeApproval(ctx, a.ID)
	if taken {
		q.spent.Add(approvalKey(a.ID), a.Expires)
	}
	return taken, err
}

// A confirmer confirms the calls of one task through the queue.
type confirmer struct {
	queue *queue
	who   *access.Caller

	mu      sync.Mutex
	pending []inspect.Approval // those that the task has met, and not seen answered
}

func (q *queue) confirmer(who *access.Caller) *confirmer { return &confirmer{queue: q, who: who} }

func (c *confirmer) confirm(ctx context.Context, call host.Confirmation) (bool, error) {
	if call.Failed != nil { // an approval is good for one run, and the caller has to hear how that ended
		return false, call.Failed
	}
	digest := digestOfCall(c.who.Name, call)
	pending, err := c.queue.use(ctx, c.who, call, digest)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(a inspect.Approval) bool { return a.Digest == digest })
	if pending != nil {
		c.pending = append(c.pending, *pending)
	}
	return err == nil, err
}

// waiting returns the first approval that the task lacks, or nil.
func (c *confirmer) waiting() *inspect.Approval {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 {
		return nil
	}
	return new(c.pending[0])
}

// forMCP is the confirmer of that door. Until callers are named there is no queue.
func (q *queue) forMCP(who *access.Caller) confirmFunc {
	if !q.table.HasNamed() {
		return nil
	}
	return q.confirmer(who).confirm
}

// use lets a call run if exactly that one has been approved, and uses the approval up.
// Otherwise the error says what to do, and pending is the approval that the call needs, if one can come.
func (q *queue) use(ctx context.Context, who *access.Caller, call host.Confirmation, digest string) (pending *inspect.Approval, _ error) {
	own, err := q.store.Approvals(ctx, who.Name)
	if err != nil {
		return nil, storeFailure(err)
	}
	if at := indexOfCall(own, digest); at >= 0 {
		found := own[at]
		if found.State == inspect.Pending {
			return &found, approvalNeeded(who, found)
		}
		switch taken, err := q.take(ctx, found); {
		case err != nil:
			return nil, storeFailure(err)
		case taken && found.State == inspect.Denied:
			return nil, wire.Errorf(wire.Denied, "%s did not run: %s refused to approve it. Tell the user so, and do not try it again or in another way",
				subject(who, found.Tool), found.AnsweredBy)
		case taken && mayAnswer(q.table.ByName(found.AnsweredBy), found): // an approver who has been revoked takes their approvals along
			call.SetApprover(found.AnsweredBy)
			return nil, nil
		}
		own = slices.Delete(own, at, at+1)
	}
	return q.add(ctx, who, call, digest, own)
}

// add asks for an approval, beside the caller's own.
func (q *queue) add(ctx context.Context, who *access.Caller, call host.Confirmation, digest string, own []inspect.Approval) (*inspect.Approval, error) {
	const idLength = 12
	a := inspect.Approval{
		ID: rand.Text()[:idLength], Caller: who.Name, Tool: call.Tool, Risk: call.Risk, Args: jsondoc.Encode(decode(call.MaskedArgs())), Plugin: callingPlugin(call),
		RedirectedBy: call.RedirectedBy, Digest: digest, State: inspect.Pending, Time: time.Now().Truncate(time.Millisecond), Expires: q.expiry(),
	}
	switch {
	case len(a.Args) > maxApprovalBytes:
		return nil, wire.Errorf(wire.TooLarge, "%s did not run: it needs approval, and an approver is shown at most %d MB of arguments", subject(who, a.Tool), maxApprovalBytes>>20)
	case len(own) >= maxApprovals || sizeOfArgs(own)+len(a.Args) > maxApprovalBytes:
		return nil, wire.Errorf(wire.Unavailable, "%s did not run: it needs approval, and %q has no room for another beside its %d. Try again once those are used or have expired",
			subject(who, a.Tool), who.Name, len(own))
	}
	// A caller who hangs up must not leave an approval of which nobody is told.
	switch added, err := q.store.AddApprovalWithin(context.WithoutCancel(ctx), a, maxApprovals, maxApprovalBytes); {
	case err != nil:
		return nil, storeFailure(err)
	case !added && ctx.Err() != nil:
		return nil, ctx.Err()
	case !added: // another call has asked for the same, or has taken the last room
		return q.use(ctx, who, call, digest)
	}
	go func() { // the caller need not wait for a chat service, and a listener's faults are in its own log
		task := q.host.NewTask(host.TaskOptions{Caller: who.Name, Source: "host"})
		_ = task.Notify(context.WithoutCancel(ctx), hostevent.OnApprovalNeeded, a)
	}()
	return &a, approvalNeeded(who, a)
}

// expiry is when an approval that is asked for or answered now will end.
func (q *queue) expiry() time.Time {
	return time.Now().Add(time.Duration(q.approvalExpiry.Load())).Truncate(time.Millisecond)
}

// mayAnswer takes a caller that may be nil.
func mayAnswer(who *access.Caller, a inspect.Approval) bool {
	return who != nil && who.Approves() && who.Name != a.Caller && who.Allows(a.Tool)
}

// digestOfCall covers all that an approver is shown, and the secrets. It is the same
// at every door, and whatever the order of the keys.
func digestOfCall(caller string, call host.Confirmation) string {
	sum := sha256.Sum256(jsondoc.Encode([]any{caller, call.Tool, callingPlugin(call), call.RedirectedBy, decode(call.Args)}))
	return hex.EncodeToString(sum[:])
}

// decode drops how arguments were spelt, so that no escape hides a word from an approver. Numbers stay exact.
func decode(args json.RawMessage) any {
	value, _ := jsondoc.Decode(args) // the pipeline has checked them
	return value
}

func callingPlugin(call host.Confirmation) string {
	if plugin, nested := strings.CutPrefix(call.Source, "plugin:"); nested {
		return plugin
	}
	return ""
}

// approvalNeeded is written for a model as much as for a person.
func approvalNeeded(who *access.Caller, a inspect.Approval) error {
	return wire.Errorf(wire.ConfirmationRequired, "%s did not run: it needs a person's approval, which has been asked for as %s. "+
		`Tell the user that an approver has to run "plughost approve %[2]s", or use the dashboard, before %s. `+
		"Once that is done, make the same call again, with exactly the same arguments",
		subject(who, a.Tool), a.ID, a.Expires.UTC().Format(time.RFC3339))
}

// subject names a tool, unless a plugin calls it and the caller may not know of it.
func subject(who *access.Caller, tool string) string {
	if !who.Allows(tool) {
		return "a step of this call"
	}
	return `tool "` + tool + `"`
}

func storeFailure(err error) error {
	return wire.Errorf(wire.Unavailable, "the queue of approvals cannot be read or written: %v", err)
}
