// Package hostevent is the list of the events that the host sends itself. Any
// other name is an event of the application or of a plugin.
package hostevent

import (
	"slices"

	"github.com/plughost/plughost/internal/wire"
)

// The events of a call of a tool, a skill, a prompt or a resource.
const (
	PreToolCall    = "pre_tool_call"
	OnToolProgress = "on_tool_progress"
	OnToolQuestion = "on_tool_question"
	PostToolCall   = "post_tool_call"
	OnToolError    = "on_tool_error"
	OnToolDone     = "on_tool_done"
)

// The events of the steps of an agent's run.
const (
	BeforeRun           = "before_run"
	BeforeBuildMessages = "before_build_messages"
	PreModelCall        = "pre_model_call"
	PostModelCall       = "post_model_call"
	AfterRun            = "after_run"
)

// The other events.
const (
	SessionPersist   = "session_persist"
	OnError          = "on_error"
	OnApprovalNeeded = "on_approval_needed"
	OnPeerLoaded     = "on_peer_loaded"
	OnPeerUnloaded   = "on_peer_unloaded"
)

func CallEvents() []string {
	return []string{PreToolCall, OnToolProgress, OnToolQuestion, PostToolCall, OnToolError, OnToolDone}
}

func RunEvents() []string {
	return []string{BeforeRun, BeforeBuildMessages, PreModelCall, PostModelCall, AfterRun}
}

// CallKinds returns the values that "kind" can have in the events of a call.
func CallKinds() []string {
	return []string{"tool", "skill", "prompt", "resource", wire.Completion, wire.Subscription}
}

func OfCall(name string) bool { return slices.Contains(CallEvents(), name) }

// Own reports whether name is an event of the host.
func Own(name string) bool {
	return OfCall(name) || slices.Contains(RunEvents(), name) ||
		slices.Contains([]string{SessionPersist, OnError, OnApprovalNeeded, OnPeerLoaded, OnPeerUnloaded}, name)
}

// CheckOutside returns a Denied error if an event is one of the host's own,
// whose hooks trust that it really happened.
func CheckOutside(name string) error {
	if !Own(name) {
		return nil
	}
	return wire.Errorf(wire.Denied, "only the host sends the event %q; give your own event another name, or try a hook with examples.json", name)
}

// Outgoing returns the member of an event's payload that is on its way to the
// caller, and that a hook's answer replaces. It is "" if the event has none.
func Outgoing(name string) string {
	switch name {
	case PostToolCall:
		return "result"
	case OnToolProgress:
		return "chunk"
	case PostModelCall:
		return "response"
	case AfterRun:
		return "output"
	}
	return ""
}
