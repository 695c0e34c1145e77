package mcpserver

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

//lint:file-ignore SA1019 Clients and servers still use logging, sampling and roots.

// A handshake is what a host must know of a session that another began. In a fleet the session's
// id holds it, signed for one caller, so that no call needs the database.
type handshake struct {
	Key          string       `json:"key"` // random; the session's name in the database
	Revision     string       `json:"revision"`
	Capabilities capabilities `json:"capabilities"`
}

// capabilities are those of a client that the host has a use for.
type capabilities struct {
	Elicitation *mcp.ElicitationCapabilities `json:"elicitation,omitempty"`
	Sampling    *mcp.SamplingCapabilities    `json:"sampling,omitempty"`
	Roots       *mcp.RootCapabilities        `json:"roots,omitempty"`
}

// state is that of an SDK session after this handshake.
func (h handshake) state() *mcp.ServerSessionState {
	has := &mcp.ClientCapabilities{Elicitation: h.Capabilities.Elicitation, Sampling: h.Capabilities.Sampling, RootsV2: h.Capabilities.Roots}
	return &mcp.ServerSessionState{
		InitializeParams:          &mcp.InitializeParams{ProtocolVersion: h.Revision, Capabilities: has},
		NegotiatedProtocolVersion: h.Revision,
	}
}

// serveHandshake begins a session, of which no host keeps anything until it is used.
func (s *Server) serveHandshake(w http.ResponseWriter, r *http.Request, body []byte) error {
	var given struct {
		Params struct {
			ProtocolVersion string
			Capabilities    capabilities
		}
	}
	_ = json.Unmarshal(body, &given) // the SDK refuses what does not fit
	h := handshake{rand.Text(), given.Params.ProtocolVersion, given.Params.Capabilities}
	if !isStatefulRevision(h.Revision) {
		h.Revision = lastStateful
	}
	id, err := s.sign(base64.RawURLEncoding.EncodeToString(jsondoc.Encode(h)))
	if err != nil {
		return err
	}
	w.Header().Set(sessionHeader, id)
	s.statelessStream.ServeHTTP(w, r)
	return nil
}

func isStatefulRevision(revision string) bool {
	return revision < firstStateless && slices.Contains(mcp.SupportedProtocolVersions(), revision)
}

// sign returns the id of an encoded handshake. Another name, role or token gives another.
func (s *Server) sign(encoded string) (id string, _ error) {
	secret := s.fleet.Secret()
	if secret == nil {
		return "", wire.Errorf(wire.Unavailable, "this host has not joined its fleet yet, so it can serve no MCP session")
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(jsondoc.Encode([]any{"mcp session", s.caller.Identity(), encoded}))
	return encoded + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)), nil
}

// handshakeIn returns nil unless a host of this fleet gave the id to this caller.
func (s *Server) handshakeIn(id string) (h *handshake, _ error) {
	encoded, _, _ := strings.Cut(id, ".")
	signed, err := s.sign(encoded)
	if err != nil || !hmac.Equal([]byte(signed), []byte(id)) {
		return nil, err
	}
	text, _ := base64.RawURLEncoding.DecodeString(encoded) // a host wrote it
	err = json.Unmarshal(text, &h)
	return h, err
}
