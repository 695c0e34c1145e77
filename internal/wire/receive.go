package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Read handles the plugin's output until it ends.
func (c *Conn) Read(output io.Reader) { protocol.NewLineReader(output, c.lineLimit).Each(c.receive) }

// lineLimit is higher while a state is awaited.
func (c *Conn) lineLimit() int {
	if c.unloading.Load() != 0 {
		return protocol.MaxStateMessage
	}
	return MaxMessage
}

func (c *Conn) receive(line, tail []byte) {
	if tail == nil && len(line) > MaxMessage {
		if m := protocol.Parse(line); m.Method != nil || m.Result == nil || m.Number() != c.unloading.Load() {
			tail = protocol.Tail(line)
		}
	}
	if tail != nil {
		c.receiveUnusable(line, tail, tooLarge("what the plugin sent"))
		return
	}
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	switch m := protocol.Parse(line); {
	case !m.Valid:
		c.receiveUnusable(line, protocol.Tail(line), malformed("it is not valid JSON"))
	case !m.IsJSONRPC:
		c.peer.Stray(line)
		if m.Result != nil || m.Failure != nil {
			c.fail(m.Number(), malformed(`it lacks "jsonrpc": "2.0"`))
		}
	case m.Method == nil:
		if !c.receiveReply(&m) {
			c.peer.Stray(line)
		}
	case m.ID != nil:
		c.receiveRequest(&m)
	default:
		if err := c.receiveNotice(&m); err != nil {
			c.peer.Log(LogLine{Level: "warn", Message: fmt.Sprintf("ignored the notice %s: %v", m.Method, err)})
		}
	}
}

// receiveUnusable logs a line that cannot be used, and fails the call or request
// that its intact members name. Those stand before or after the bad one.
func (c *Conn) receiveUnusable(line, tail []byte, reason *Error) {
	var m, rest protocol.Message
	if jsonscan.At(line, jsonscan.SkipSpace(line, 0)) == '{' {
		m, rest = protocol.Parse(line), lastMembers(tail)
	}
	if reason.Code == TooLarge && (m.IsJSONRPC || rest.IsJSONRPC) { // its text may be a secret, and shows no mistake
		c.peer.Log(LogLine{Level: "warn", Message: "dropped a message that is over the limit"})
	} else {
		c.peer.Stray(line[:min(len(line), MaxMessage)])
	}
	if m.ID == nil {
		m.ID = rest.ID
	}
	switch {
	case !m.IsJSONRPC && !rest.IsJSONRPC:
	case m.Method == nil && rest.Method == nil:
		c.fail(m.Number(), reason)
	case m.ID != nil:
		c.respond(m.ID, nil, reason, nil)
	}
}

// lastMembers parses the longest run of whole members that ends an object.
func lastMembers(tail []byte) protocol.Message {
	for i, c := range tail {
		if c != ',' {
			continue
		}
		if m := protocol.Parse(append([]byte("{"), tail[i+1:]...)); m.Valid {
			return m
		}
	}
	return protocol.Message{}
}

func (c *Conn) fail(id uint64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.calls[id]; p != nil {
		if p.method == OnUnload && errors.Is(err, TooLarge) {
			err = stateTooLarge()
		}
		c.finishLocked(p, reply{err: err})
	}
}

// receiveReply reports whether the reply belongs to a call.
func (c *Conn) receiveReply(m *protocol.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.calls[m.Number()]
	if p == nil {
		return false
	}
	var r reply
	switch {
	case m.Failure != nil:
		r.err = p.decodeError(m.Failure)
	case p.refusal != nil:
		r.err = Errorf(PluginFault, "%v", p.refusal)
	case m.Result == nil:
		r.err = malformed(`a reply needs "result" or "error"`)
	case len(m.Result) > protocol.MaxState:
		r.err = stateTooLarge()
	case !jsonscan.IsNull(m.Result):
		r.value = m.Result
	}
	c.finishLocked(p, r)
	return true
}

// decodeError turns a reply's error into the host's. So that a plugin cannot put
// its fault on another, it may name one only in an error that this call received.
func (p *pendingCall) decodeError(encoded []byte) error {
	var f protocol.Failure
	if err := json.Unmarshal(encoded, &f); err != nil && f.Message == "" {
		return malformed(`"error" must be an object with a "message"`)
	}
	data, code := &f.Data, Code(f.Data.Code)
	switch {
	case data.Answer != nil:
		return &Verdict{Answer: data.Answer}
	case data.Retry != nil && data.Retry[0] == '{':
		return &Verdict{Retry: data.Retry}
	case data.Retry != nil:
		return malformed(`"retry" must be an object`)
	}
	err := &Error{Code: PluginFault, Message: f.Message}
	if err.Message == "" {
		err.Message = "the plugin gave no reason"
	}
	if retryAfter, seen := p.received[errorKind{code, data.Plugin}]; seen {
		err.Code, err.Plugin, err.RetryAfter = code, data.Plugin, retryAfter
	} else if code == TooLarge && p.method == OnUnload {
		return stateTooLarge()
	} else if code == Denied || code == ToolError || code == Invalid {
		err.Code = code
	}
	return err
}

func (c *Conn) receiveNotice(m *protocol.Message) error {
	method := jsonscan.Unquote(m.Method)
	if method == protocol.NoticeLog {
		var line LogLine
		if err := json.Unmarshal(m.Params, &line); err != nil {
			return err
		}
		c.peer.Log(line)
		return nil
	}
	if method != protocol.NoticeSet && method != protocol.NoticeChunk {
		return errors.New("the notices are log, set and chunk, and a request needs an id")
	}
	params := protocol.PluginParams{Value: json.RawMessage("null")}
	if err := json.Unmarshal(m.Params, &params); err != nil {
		return err
	}
	c.mu.Lock()
	p := c.calls[params.Parent]
	over := p == nil || p.link == nil || p.ended != nil
	c.mu.Unlock()
	if over {
		return errors.New("the call that it belongs to is over")
	}
	if method == protocol.NoticeChunk {
		p.link.Chunk(params.Value)
	} else if err := p.link.Set(params.Key, params.Value); err != nil {
		c.mu.Lock()
		p.refusal = err
		c.mu.Unlock()
	}
	return nil
}
