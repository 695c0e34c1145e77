package mcpstdio

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
)

func (r *relay) repeatHandshake() {
	if r.handshake == nil {
		return
	}
	id, _ := jsonrpc.MakeID("plughost/handshake")
	r.toHost(&jsonrpc.Request{ID: id, Method: initialize, Params: r.handshake})
	r.toHost(&jsonrpc.Request{Method: initialized})
	r.notifyListsChanged(mcp.NotificationSubscriptions{ToolsListChanged: true, PromptsListChanged: true, ResourcesListChanged: true}, nil)
	for uri, request := range r.standing {
		id, _ := jsonrpc.MakeID("plughost/standing/" + uri)
		if r.toHost(&jsonrpc.Request{ID: id, Method: request.Method, Params: request.Params}); uri != "" {
			r.toClient(&jsonrpc.Request{Method: updated, Params: jsondoc.Encode(map[string]string{"uri": uri})})
		}
	}
}

// standing holds the requests whose effect lasts as long as a session: each
// subscription by its URI, and the log level by "".
type standing map[string]*jsonrpc.Request

func (s *standing) note(request *jsonrpc.Request) {
	var params struct{ URI string }
	switch request.Method {
	case "resources/subscribe", "logging/setLevel":
		_ = json.Unmarshal(request.Params, &params) // the host has accepted it
		if *s == nil {
			*s = standing{}
		}
		(*s)[params.URI] = request
	case "resources/unsubscribe":
		_ = json.Unmarshal(request.Params, &params)
		delete(*s, params.URI)
	}
}

// acknowledge passes on that a subscription is in force, unless an earlier host has said so.
func (r *relay) acknowledge(m *jsonrpc.Request) {
	var ack mcp.SubscriptionsAcknowledgedParams
	_ = json.Unmarshal(m.Params, &ack) // the host wrote it from this type
	id, _ := jsonrpc.MakeID(ack.Meta[mcp.MetaKeySubscriptionID])
	switch q := r.find(id); {
	case q == nil:
	case q.acknowledged:
		meta, _ := json.Marshal(map[string]any{"_meta": ack.Meta})
		r.notifyListsChanged(ack.Notifications, meta)
		for _, uri := range ack.Notifications.ResourceSubscriptions {
			r.toClient(&jsonrpc.Request{Method: updated, Params: jsondoc.Encode(map[string]any{"uri": uri, "_meta": ack.Meta})})
		}
	default:
		q.acknowledged = true
		r.toClient(m)
	}
}

// notifyListsChanged tells the client to read its lists again: another host may have other plugins.
func (r *relay) notifyListsChanged(wanted mcp.NotificationSubscriptions, params json.RawMessage) {
	for list, want := range map[string]bool{
		"tools": wanted.ToolsListChanged, "prompts": wanted.PromptsListChanged, "resources": wanted.ResourcesListChanged,
	} {
		if want {
			r.toClient(listChanged(list, params))
		}
	}
}

func listChanged(list string, params json.RawMessage) *jsonrpc.Request {
	return &jsonrpc.Request{Method: "notifications/" + list + "/list_changed", Params: params}
}

// hostRequestIDs numbers the requests that hosts make of the client. Two hosts may use
// the same id, and a late approval must not answer the next host's question.
type hostRequestIDs struct {
	last float64
	open map[jsonrpc.ID]jsonrpc.ID // the present host's, by the client's
}

// abandon makes every request so far belong to an earlier host.
func (ids *hostRequestIDs) abandon() { ids.open = map[jsonrpc.ID]jsonrpc.ID{} }

// renumber gives a host's request, or its cancellation, the client's number.
func (ids *hostRequestIDs) renumber(m *jsonrpc.Request) {
	if m.IsCall() {
		ids.last++
		id, _ := jsonrpc.MakeID(ids.last) // any number is one
		ids.open[id], m.ID = m.ID, id
	} else if fields := jsondoc.Members(m.Params); m.Method == cancelled && fields != nil {
		withdrawn := readID(fields["requestId"])
		fields["requestId"] = json.RawMessage("0") // which no request has
		for clients, hosts := range ids.open {
			if hosts == withdrawn {
				delete(ids.open, clients)
				fields["requestId"] = jsondoc.Encode(clients.Raw())
			}
		}
		m.Params = jsondoc.Encode(fields)
	}
}

// answer reports whether the present host waits for m, and gives it that host's id.
func (ids *hostRequestIDs) answer(m *jsonrpc.Response) bool {
	id, open := ids.open[m.ID]
	delete(ids.open, m.ID)
	m.ID = id
	return open
}
