package wire

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// The methods of MCP by which a server turns to whoever calls it.
const (
	Elicitation = "elicitation/create"
	Sampling    = "sampling/createMessage"
	Roots       = "roots/list"
	LogMessage  = "notifications/message"
)

// IsOfOneHop reports whether a member of _meta is about one connection, and so is not passed on.
func IsOfOneHop(key string) bool {
	name, reserved := strings.CutPrefix(key, "io.modelcontextprotocol/")
	return key == "progressToken" || reserved && (name == "protocolVersion" || name == "clientInfo" || name == "clientCapabilities" || name == "logLevel")
}

// The kinds of call that an MCP server takes about what it lists, beside "resource".
const (
	Completion   = "completion"
	Subscription = "subscription"
)

// A Question is what a server asks of its caller. A log message is one that has no answer.
type Question struct {
	Key    string // its name in a round of several, or ""
	Method string
	Params json.RawMessage
}

// Suits reports whether a client with these capabilities takes the question.
func (q Question) Suits(capabilities json.RawMessage) bool {
	has, params := jsondoc.Members(capabilities), jsondoc.Members(q.Params)
	switch q.Method {
	case Elicitation:
		modes := jsondoc.Members(has["elicitation"])
		if string(params["mode"]) == `"url"` {
			return modes["url"] != nil
		}
		return has["elicitation"] != nil && (modes["form"] != nil || modes["url"] == nil)
	case Sampling:
		return has["sampling"] != nil && (params["tools"] == nil || jsondoc.Members(has["sampling"])["tools"] != nil)
	}
	return q.Method == Roots && has["roots"] != nil
}

// An Answer is the result that a question got, or why it is declined.
type Answer struct {
	Result json.RawMessage
	Err    error
}

// The callers that hold a server's two generated tokens.
const (
	AdminCaller   = "admin"
	DefaultCaller = "default"
)

// A Client is what an MCP server may know of the client that a call is for.
type Client struct {
	// ID is equal in the calls of one client, and in no others.
	ID any
	// Owner is the named caller that it works for, or "" for any other.
	Owner string
	// Revision is that of the protocol, or "".
	Revision string
	// Capabilities and Meta are MCP's objects of those names, or nil.
	Capabilities, Meta json.RawMessage
	// WantsLogs says that it takes log messages, and LogLevel from which level on, if it has said.
	WantsLogs bool
	LogLevel  string
}

// A Subscriber follows one resource. Its functions must not block.
type Subscriber struct {
	// Until ends when it no longer does.
	Until   context.Context
	Updated func(uri string)
	// Lost says that the server has forgotten the subscription.
	Lost func()
}

// A Caller is the way from an MCP server to whoever makes one call of it.
//
// A server does not always say which call a question is about. Then peers are the other
// calls of the same client, and their hooks see the question too.
type Caller interface {
	Client() Client
	// Peer returns a Caller that serves only as a peer. It may be kept after the call, whose arguments it does not hold.
	Peer() Caller
	// Subscriber is nil except in a call of the kind Subscription.
	Subscriber() *Subscriber
	// Progress and Log do not block.
	Progress(chunk json.RawMessage)
	Log(message Question, peers []Caller)
	// Review returns a question as the hooks leave it, and does not ask it. A hook's answer is an error.
	Review(ctx context.Context, q Question) (Question, error)
	// Ask returns an answer for each question.
	Ask(ctx context.Context, questions []Question, peers []Caller) []Answer
}

// CallerLink is the [Link] of an MCP server's handler.
type CallerLink interface{ Caller() Caller }

// The errors of MCP that tell a client what to do.
const (
	CodeMissingCapability = -32021
	CodeURLRequired       = -32042
)

// Original is what [Error.Original] holds: a result with isError, or the rest of a JSON-RPC error.
type Original struct {
	Result json.RawMessage `json:"result,omitempty"`
	Code   int64           `json:"code,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
}

// OriginalOf returns the zero value if e has none.
func OriginalOf(e *Error) (o Original) {
	_ = json.Unmarshal([]byte(e.Original), &o)
	return o
}

func (o Original) String() string {
	if o.Result == nil && o.Code == 0 {
		return ""
	}
	return string(jsondoc.Encode(o))
}

// WithoutContent returns o less what a hook that has only the message could not judge.
func (o Original) WithoutContent() Original {
	switch o.Code {
	case CodeURLRequired: // its data has passed the hooks of questions
		return o
	case CodeMissingCapability:
		var data struct {
			Required struct {
				Elicitation *struct{} `json:"elicitation,omitempty"`
				Sampling    *struct{} `json:"sampling,omitempty"`
				Roots       *struct{} `json:"roots,omitempty"`
			} `json:"requiredCapabilities"`
		}
		_ = json.Unmarshal(o.Data, &data) // what cannot be read is left out
		return Original{Code: o.Code, Data: jsondoc.Encode(data)}
	}
	return Original{Code: o.Code}
}
