package protocol

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

const Version = 1

// MaxMessage is the longest line that either side may send, unless it carries a state.
const MaxMessage = 16 << 20

// MaxState is the most JSON that on_unload may hand to on_load.
const MaxState = 256 << 20

// MaxStateMessage is the longest line that carries a state.
const MaxStateMessage = MaxState + 64<<10

// MaxChunk is the most JSON in one chunk. It leaves room for the rest of the notice.
const MaxChunk = MaxMessage - 128

// The protocol's own methods.
const (
	MethodHello  = "hello"
	NoticeCancel = "cancel"
	NoticeLog    = "log"
	NoticeSet    = "set"
	NoticeChunk  = "chunk"
)

// Hello opens a connection. It tells a plugin who it is.
type Hello struct {
	Protocol int             `json:"protocol"`
	Name     string          `json:"name"`
	Version  string          `json:"version"`
	DataDir  string          `json:"data_dir"`
	Config   json.RawMessage `json:"config"`
	Tools    []string        `json:"tools"`
	Events   []string        `json:"events"`
	Offers   []string        `json:"offers"` // handler names, such as "skill/summarize"
	Writes   []string        `json:"writes"`
	// Parameters has the schemas of tools and skills, by handler name.
	Parameters map[string]json.RawMessage `json:"parameters,omitempty"`
}

type HelloResult struct {
	Protocol int      `json:"protocol"`
	Handlers []string `json:"handlers"`
	Dialect  string   `json:"dialect,omitempty"`
	// Tools is a list like a manifest's, of the tools that the code describes.
	Tools json.RawMessage `json:"tools,omitempty"`
}

// A Binding is a Go plugin's answer to a Hello.
type Binding struct {
	Handlers map[string]Func
	Tools    json.RawMessage // as in a HelloResult
	Warnings []string
}

// PluginParams is the params of a plugin's requests, and of its set and chunk notices.
type PluginParams struct {
	Parent uint64          `json:"parent,omitempty"` // the id of the call that it belongs to
	Input  json.RawMessage `json:"input,omitempty"`
	Key    string          `json:"key,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
}

type RequestResult struct {
	Value   json.RawMessage `json:"value"`
	Context Values          `json:"context,omitempty"`
}

type CancelParams struct {
	ID uint64 `json:"id"`
}

// Message is a line split into its members, which are left undecoded.
type Message struct {
	Valid                               bool // the line is a JSON object
	IsJSONRPC                           bool // it says "jsonrpc": "2.0"
	ID, Method, Params, Result, Failure []byte
}

// Parse splits a line. Of one that is not valid, it finds the members before the mistake.
func Parse(line []byte) (m Message) {
	m.Valid = jsonscan.Members(line, func(key, value []byte) {
		switch string(key) {
		case "jsonrpc":
			m.IsJSONRPC = string(value) == `"2.0"`
		case "id":
			m.ID = value
		case "method":
			m.Method = value
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			if !jsonscan.IsNull(value) {
				m.Failure = value
			}
		}
	})
	return m
}

// Number returns the id if it is a whole number, as the host's and the SDK's are, or 0.
func (m *Message) Number() uint64 {
	n, _ := strconv.ParseUint(string(bytes.Trim(m.ID, `"`)), 10, 64)
	return n
}
