package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The codes of the errors that the SDK makes. The host has more.
const (
	Invalid     = "invalid"
	Denied      = "denied"
	TooLarge    = "too_large"
	ToolError   = "tool_error"
	PluginFault = "plugin_fault"
	Timeout     = "timeout"
)

// Failure is a JSON-RPC error. Its data says what kind it is.
type Failure struct {
	Number  int    `json:"code"`
	Message string `json:"message"`
	Data    struct {
		Code    string          `json:"code,omitempty"`
		Plugin  string          `json:"plugin,omitempty"`
		Answer  json.RawMessage `json:"answer,omitempty"`
		Retry   json.RawMessage `json:"retry,omitempty"`
		Context Values          `json:"context,omitempty"`
	} `json:"data"`
}

func (f *Failure) Error() string { return f.Message }

// NewFailure describes err. A Verdict needs no code and no plugin.
func NewFailure(err error, code, plugin string) *Failure {
	f := &Failure{Number: -32000, Message: err.Error()}
	if verdict := new(Verdict); errors.As(err, &verdict) {
		f.Data.Answer, f.Data.Retry = verdict.Answer, verdict.Retry
	} else {
		f.Data.Code, f.Data.Plugin = code, plugin
	}
	return f
}

var ErrGoexit = errors.New("the handler ended its goroutine without returning")

func OverLimit(what string) string {
	return fmt.Sprintf("%s is over the limit of %d MB for one message", what, MaxMessage>>20)
}

func StateOverLimit() string {
	return fmt.Sprintf("the state is over the limit of %d MB: keep data of that size in the plugin's data folder", MaxState>>20)
}
