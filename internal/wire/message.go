package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
)

// Protocol is the version of the protocol that this package speaks.
const Protocol = 1

// MaxMessage is the longest line that either side may send, unless it carries a state.
const MaxMessage = 16 << 20

// MaxState is the most JSON that on_unload may hand to on_load.
const MaxState = 256 << 20

// maxStateMessage is the longest line that carries a state.
const maxStateMessage = MaxState + 64<<10

// envelopeSize is more than a chunk notice adds to its value.
const envelopeSize = 128

// The protocol's own methods.
const (
	methodHello  = "hello"
	noticeCancel = "cancel"
	noticeLog    = "log"
	noticeSet    = "set"
	noticeChunk  = "chunk"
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

// complete fills in what was left out, so that a plugin never meets a null.
func (h *Hello) complete() {
	h.Protocol = Protocol
	if len(h.Config) == 0 {
		h.Config = json.RawMessage("{}")
	}
	for _, list := range []*[]string{&h.Tools, &h.Events, &h.Offers, &h.Writes} {
		if *list == nil {
			*list = []string{}
		}
	}
}

// welcome is the reply to a Hello.
type welcome struct {
	Protocol int      `json:"protocol"`
	Handlers []string `json:"handlers"`
	Dialect  string   `json:"dialect,omitempty"`
}

// values is a snapshot of a task's context.
type values = map[string]json.RawMessage

// fromCall is the params of a plugin's requests, and of its set and chunk notices.
type fromCall struct {
	Parent uint64          `json:"parent,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Key    string          `json:"key,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
}

// granted is the result of a plugin's request.
type granted struct {
	Value   json.RawMessage `json:"value"`
	Context values          `json:"context,omitempty"`
}

// cancellation is the params of a cancel notice.
type cancellation struct {
	ID uint64 `json:"id"`
}

// failure is a JSON-RPC error. Its data says what kind it is.
type failure struct {
	Number  int    `json:"code"`
	Message string `json:"message"`
	Data    struct {
		Code    Code            `json:"code,omitempty"`
		Plugin  string          `json:"plugin,omitempty"`
		Answer  json.RawMessage `json:"answer,omitempty"`
		Retry   json.RawMessage `json:"retry,omitempty"`
		Context values          `json:"context,omitempty"`
	} `json:"data"`
}

// newFailure encodes err, under the fallback code if it has none.
func newFailure(err error, fallback Code) *failure {
	f := &failure{Number: -32000, Message: err.Error()}
	var verdict *Verdict
	var coded *Error
	switch {
	case errors.As(err, &verdict):
		f.Data.Answer, f.Data.Retry = verdict.Answer, verdict.Retry
	case errors.As(err, &coded):
		f.Data.Code, f.Data.Plugin = coded.Code, coded.Plugin
	default:
		f.Data.Code = fallback
	}
	return f
}

// message is a line split into its members, which are left undecoded.
type message struct {
	marked, valid                       bool // it says "jsonrpc": "2.0"; it is JSON
	id, method, params, result, failure []byte
}

func parse(line []byte) (m message) {
	m.valid = members(line, func(key, value []byte) {
		switch string(key) {
		case "jsonrpc":
			m.marked = string(value) == `"2.0"`
		case "id":
			m.id = value
		case "method":
			m.method = value
		case "params":
			m.params = value
		case "result":
			m.result = value
		case "error":
			if !isNull(value) {
				m.failure = value
			}
		}
	})
	return m
}

// number returns the id as this package issues them, or 0.
func (m *message) number() uint64 {
	n, _ := strconv.ParseUint(string(bytes.Trim(m.id, `"`)), 10, 64)
	return n
}

// beginRequest starts a request, up to where its params go.
func beginRequest(size int, id uint64, method string) []byte {
	b := append(make([]byte, 0, size+len(method)+64), `{"jsonrpc":"2.0","id":`...)
	b = strconv.AppendUint(b, id, 10)
	b = appendString(append(b, `,"method":`...), method)
	return append(b, `,"params":`...)
}

func encodeRequest(id uint64, method string, params []byte) []byte {
	return finish(beginRequest(len(params), id, method), params)
}

func encodeNotice(method string, params any) []byte {
	return finish([]byte(`{"jsonrpc":"2.0","method":"`+method+`","params":`), encode(params))
}

// encodeReply makes a reply whose member is "result" or "error".
func encodeReply(id []byte, member string, value []byte) []byte {
	b := append(make([]byte, 0, len(id)+len(value)+48), `{"jsonrpc":"2.0","id":`...)
	b = append(append(append(b, id...), `,"`...), member...)
	return finish(append(b, `":`...), value)
}

func finish(b, value []byte) []byte { return append(appendValue(b, value), "}\n"...) }

// encode marshals a value whose raw parts are known to be JSON. It leaves HTML
// characters alone: escaped, they would count sixfold against MaxMessage.
func encode(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// appendValue appends JSON on one line. In JSON a raw newline is only ever white space.
func appendValue(b, value []byte) []byte {
	if len(value) == 0 {
		return append(b, "null"...)
	}
	for {
		before, after, found := bytes.Cut(value, []byte("\n"))
		if b = append(b, before...); !found {
			return b
		}
		b, value = append(b, ' '), after
	}
}

func appendString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(b, encode(text)...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

func tooLarge(what string) *Error {
	return Errorf(TooLarge, "%s is over the limit of %d MB for one message", what, MaxMessage>>20)
}

func stateTooLarge() *Error {
	return Errorf(TooLarge, "the state is over the limit of %d MB: keep data of that size in the plugin's data folder", MaxState>>20)
}
