package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"sync/atomic"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
	"github.com/plughost/plughost/internal/wire"
)

//lint:file-ignore SA1019 Clients and servers still use logging, sampling and roots.

// A request is one that begins a call or goes on with one, whatever its method.
type request struct {
	subject      subject
	session      *mcp.ServerSession
	affinity     string // the same for all requests that are to see one version
	stateless    bool
	piped        bool // it came over a connection that lasts, and not by HTTP
	capabilities *mcp.ClientCapabilities
	meta         map[string]any
	state        string                     // the id of the question that it answers
	answers      map[string]json.RawMessage // by the keys of the questions

	direct bool                   // it calls a tool, and no skill
	shown  atomic.Pointer[[]byte] // the digest of the moved confirmation that it answers
}

// A subject says which call a request is.
type subject struct {
	method, name string // the name or URI, as the client wrote it
	args         json.RawMessage
}

func (s subject) equal(other subject) bool {
	return s.method == other.method && s.name == other.name && reflect.DeepEqual(decode(s.args), decode(other.args))
}

func newRequest[P mcp.Params](ctx context.Context, r *mcp.ServerRequest[P], about subject, state string) *request {
	meta := r.Params.GetMeta()
	raw := jsondoc.Members(rawCopyIn(meta))
	for key, value := range jsondoc.Members(raw["_meta"]) {
		if !wire.IsOfOneHop(key) {
			meta[key] = value
		}
	}
	delete(meta, rawKey)
	return &request{
		subject: about, session: r.Session, stateless: isStateless(r), piped: r.Extra == nil, affinity: affinityOf(ctx, r.Session, r.Extra, isStateless(r)),
		capabilities: r.ClientCapabilities(), meta: meta, state: state, answers: jsondoc.Members(raw["inputResponses"]),
	}
}

func (r *request) progressToken() any { return r.meta["progressToken"] }

// client describes r's client to the host. Over HTTP, each stateless request has a session of its own.
func (r *request) client() host.Client {
	client := host.Client{ID: weak.Make(r.session), Revision: firstStateless}
	if !r.stateless {
		client.Revision = lastStateful // the older ones ask in the same way
	}
	if has := r.capabilities; has != nil && (has.Elicitation != nil || has.Sampling != nil || has.RootsV2 != nil) {
		client.Capabilities = jsondoc.Encode(capabilities{has.Elicitation, has.Sampling, has.RootsV2})
	}
	meta := maps.Clone(r.meta)
	if maps.DeleteFunc(meta, func(key string, _ any) bool { return wire.IsOfOneHop(key) }); len(meta) > 0 {
		client.Meta = jsondoc.Encode(meta)
	}
	return client
}

// The SDK decodes a client's answers and _meta, and on the way rounds numbers and drops what it
// does not know. So a message that has any brings a copy along, as text under this key of its _meta.
const rawKey = "plughost/raw"

// maxWithRawCopy is the size of the largest message with its copy, in which a byte can take three.
const maxWithRawCopy = 5 * wire.MaxMessage

var longNumber = regexp.MustCompile(`\d{16}`)

// withRawCopy returns a client's message with that copy, if it needs one.
func withRawCopy(message []byte) []byte {
	mayNeed := bytes.Contains(message, []byte(`"_meta"`)) || bytes.Contains(message, []byte(`"inputResponses"`)) || bytes.Contains(message, []byte(`"result"`))
	if !mayNeed || !jsonscan.Valid(message) {
		return message
	}
	top, part := jsondoc.Members(message), "result"
	copied := top[part]
	if top["method"] != nil {
		part = "params"
		params := jsondoc.Members(top[part])
		if params["inputResponses"] == nil && !longNumber.Match(params["_meta"]) {
			return message
		}
		copied = jsondoc.Encode(object{"_meta": params["_meta"], "inputResponses": params["inputResponses"]})
	}
	if !jsondoc.IsObject(top[part]) {
		return message
	}
	top[part] = withMeta(top[part], object{rawKey: string(copied)})
	return jsondoc.Encode(top)
}

// rawCopyIn returns the copy that a message brought, or nil.
func rawCopyIn(meta map[string]any) json.RawMessage {
	if text, _ := meta[rawKey].(string); text != "" && json.Valid([]byte(text)) { // a client could write it too
		return json.RawMessage(text)
	}
	return nil
}

// withMeta returns an object with more members in its _meta.
func withMeta(raw json.RawMessage, more object) json.RawMessage {
	fields := members(raw)
	given, _ := fields["_meta"].(json.RawMessage)
	meta := members(given)
	maps.Copy(meta, more)
	fields["_meta"] = meta
	return jsondoc.Encode(fields)
}

// rawParams are sent as they are.
type rawParams struct {
	mcp.ParamsBase
	text json.RawMessage
}

func (p *rawParams) MarshalJSON() ([]byte, error) { return p.text, nil }

// send sends a request or a notification, on the stream of the request that ctx belongs to, and
// returns the result. The session's own methods would check and change both.
func (s *Server) send(ctx context.Context, session *mcp.ServerSession, method string, params json.RawMessage) (json.RawMessage, error) {
	result, err := s.sender(ctx, method, &mcp.ServerRequest[*rawParams]{Session: session, Params: &rawParams{text: params}})
	if result == nil || err != nil {
		return nil, err
	}
	if raw := rawCopyIn(result.GetMeta()); raw != nil {
		return raw, nil
	}
	return jsondoc.Encode(result), nil // it came in a batch
}
