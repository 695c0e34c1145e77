package mcpstdio

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

const (
	initialize   = "initialize"
	initialized  = "notifications/initialized"
	listen       = "subscriptions/listen"
	acknowledged = "notifications/subscriptions/acknowledged"
	updated      = "notifications/resources/updated"
	cancelled    = "notifications/cancelled"
)

// relay passes messages on, and remembers what the next host must be told.
// One goroutine uses it.
type relay struct {
	client     io.Writer
	clientLeft bool

	host      io.WriteCloser // nil between hosts
	hostLines <-chan []byte
	closing   bool

	open      []*request      // the client's unanswered requests, oldest first
	handshake json.RawMessage // the parameters of an initialize that a host accepted; a stateless client has none
	standing  standing
	hostIDs   hostRequestIDs
}

type request struct {
	*jsonrpc.Request
	sent         bool // the present host has it
	acknowledged bool // it is a subscription that the client knows to be in force
}

// isSubscription reports whether a request is a subscription, which normally stays unanswered.
func (q *request) isSubscription() bool { return q.Method == listen }

func (r *relay) hasOpenCalls() bool {
	return slices.ContainsFunc(r.open, func(q *request) bool { return !q.isSubscription() })
}

func (r *relay) find(id jsonrpc.ID) *request {
	if i := slices.IndexFunc(r.open, func(q *request) bool { return q.ID == id }); i >= 0 {
		return r.open[i]
	}
	return nil
}

func (r *relay) forget(id jsonrpc.ID) {
	r.open = slices.DeleteFunc(r.open, func(q *request) bool { return q.ID == id })
}

func (r *relay) fromClient(line []byte) {
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		r.refuseLine(line)
		return
	}
	switch m := message.(type) {
	case *jsonrpc.Response:
		if r.hostIDs.answer(m) {
			r.toHost(m)
		}
	case *jsonrpc.Request:
		switch {
		case len(line) >= wire.MaxMessage:
			r.refuse(m.ID, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is over the limit of %d MB", wire.MaxMessage>>20))
		case m.IsCall():
			r.open = append(r.open, &request{Request: m})
			r.sendOpen()
		default:
			if m.Method == cancelled {
				r.forget(readID(jsondoc.Members(m.Params)["requestId"]))
			}
			r.toHost(m)
		}
	}
}

func (r *relay) fromHost(line []byte) {
	message, _ := jsonrpc.DecodeMessage(line) // this fails only for the cut-off last line of a host that died
	switch m := message.(type) {
	case *jsonrpc.Response:
		q := r.find(m.ID)
		failure, _ := errors.AsType[*jsonrpc.Error](m.Error)
		switch {
		case q == nil: // it was cancelled, or was repeated for a new host
		case failure != nil && failure.Code == wire.PipeTurnedAway, r.closing && q.isSubscription():
			q.sent, r.closing = false, true
		default:
			if q.Method == initialize && m.Error == nil {
				r.handshake = q.Params
			} else if m.Error == nil {
				r.standing.note(q.Request)
			}
			r.forget(m.ID)
			r.write(line)
		}
	case *jsonrpc.Request:
		switch m.Method {
		case wire.PipeClosing:
			r.closing = true
		case acknowledged:
			r.acknowledge(m)
		default:
			r.hostIDs.renumber(m)
			r.toClient(m)
		}
	}
}

// attach switches to a host, and sends it the client's handshake and open requests.
func (r *relay) attach(pipe io.ReadWriteCloser) {
	r.host, r.hostLines, r.closing = pipe, lines(pipe), false
	r.hostIDs.abandon()
	r.repeatHandshake()
	r.sendOpen()
}

// detach handles the end of a host. Its open requests go to the next host, except
// tool calls: those fail, since they may have run.
func (r *relay) detach() {
	r.disconnect()
	r.fail("the host ended during this call, which may or may not have taken effect", func(q *request) bool {
		return q.sent && q.Method == "tools/call"
	})
	for _, q := range r.open {
		q.sent = false
	}
}

func (r *relay) disconnect() {
	if r.host != nil {
		r.host.Close()
		for range r.hostLines {
		}
		r.host, r.hostLines = nil, nil
	}
}

func (r *relay) sendOpen() {
	for _, q := range r.open {
		if !q.sent && r.host != nil && !r.closing {
			q.sent = true
			r.toHost(q.Request)
		}
	}
}

// fail answers the chosen requests with an error. Subscriptions stay.
func (r *relay) fail(reason string, chosen func(*request) bool) {
	for _, q := range slices.Clone(r.open) {
		if chosen(q) && !q.isSubscription() {
			r.forget(q.ID)
			r.refuse(q.ID, jsonrpc.CodeInternalError, reason)
		}
	}
}

func (r *relay) refuse(id jsonrpc.ID, code int64, reason string) {
	if id.IsValid() {
		r.toClient(&jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: code, Message: reason}})
	}
}

func (r *relay) refuseLine(line []byte) {
	code := jsonrpc.CodeParseError
	if json.Valid(line) {
		code = jsonrpc.CodeInvalidRequest
	}
	r.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"each line must be one JSON-RPC 2.0 message"}}`, code))
}

func (r *relay) toHost(m jsonrpc.Message) {
	if r.host != nil {
		_, _ = r.host.Write(append(encode(m), '\n')) // a failure shows as the end of hostLines
	}
}

func (r *relay) toClient(m jsonrpc.Message) { r.write(encode(m)) }

func (r *relay) write(line []byte) {
	if _, err := r.client.Write(append(line, '\n')); err != nil {
		r.clientLeft = true
	}
}

// encode cannot fail, as every message is made of checked JSON.
func encode(m jsonrpc.Message) []byte {
	line, _ := jsonrpc.EncodeMessage(m)
	return line
}

func readID(raw json.RawMessage) jsonrpc.ID {
	var value any
	_ = json.Unmarshal(raw, &value)
	id, _ := jsonrpc.MakeID(value) // what is no id matches no request
	return id
}
