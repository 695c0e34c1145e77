package inspect

import (
	"encoding/json"
	"time"
)

// Approval is a risky call that waits for an approver, or for its caller to make it again.
type Approval struct {
	ID     string `json:"id"`
	Caller string `json:"caller"`
	Tool   string `json:"tool"`
	Risk   string `json:"risk"`
	// Args are as the hooks left them, with secrets masked.
	Args json.RawMessage `json:"args"`
	// Plugin names the plugin that makes the call on the caller's behalf, if one does.
	Plugin string `json:"plugin,omitempty"`
	// RedirectedBy names the plugin whose retry chose this tool in place of the one that was called.
	RedirectedBy string `json:"redirected_by,omitempty"`
	// Digest is the same for exactly the same call. It covers the secrets too, so no answer has it.
	Digest string `json:"-"`

	State      ApprovalState `json:"state"`
	AnsweredBy string        `json:"answered_by,omitempty"`
	Time       time.Time     `json:"time"`
	Expires    time.Time     `json:"expires"`
}

// ApprovalState says whether an approval has been answered, and how.
type ApprovalState string

// The states of an approval.
const (
	Pending  ApprovalState = "pending"
	Approved ApprovalState = "approved"
	Denied   ApprovalState = "denied"
)
