package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server/internal/pending"
)

const (
	confirmationTimeout = 5 * time.Minute
	// questionKey names the question among a result's inputRequests.
	questionKey = "confirm"
)

var (
	errNoElicitation = errors.New("it needs the user's approval, and this MCP client cannot ask for that (it has no elicitation); " +
		`to run it unasked, set "confirm": false for it in the plugin's manifest`)
	errTooManyAsked = errors.New("too many calls are waiting for approval; try again later")
)

// A question asks the user to approve one run of a tool.
type question = pending.Question[*call]

// form has no fields: to accept it is to approve.
func form(about host.Confirmation) *mcp.ElicitParams {
	message := fmt.Sprintf("Run %s (%s risk) with these arguments?\n\n%s", about.Tool, about.Risk, visible(string(about.MaskedArgs())))
	if plugin, ok := strings.CutPrefix(about.Source, "plugin:"); ok {
		message += "\n\nThe plugin " + plugin + " makes this call."
	}
	if about.RedirectedBy != "" {
		message += "\n\nThe plugin " + about.RedirectedBy + " chose it in place of the tool that was called."
	}
	return &mcp.ElicitParams{Message: message, RequestedSchema: object{"type": "object", "properties": object{}}}
}

// visible spells out the characters that could hide or reorder what the user reads.
func visible(text string) string {
	var shown strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) || c == '\n' {
			shown.WriteRune(c)
		} else {
			fmt.Fprintf(&shown, `\u%04x`, c)
		}
	}
	return shown.String()
}

func canElicit(r *mcp.CallToolRequest) bool {
	has := r.ClientCapabilities()
	return has != nil && has.Elicitation != nil && (has.Elicitation.Form != nil || has.Elicitation.URL == nil)
}

// elicit asks a client that has a session.
func elicit(ctx context.Context, session *mcp.ServerSession, q *question) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(q.Open, cancel)()
	answer, err := session.Elicit(ctx, form(q.Confirmation))
	q.Answer(err == nil && answer.Action == "accept", err)
}

// inputRequired is the result that puts q to a stateless client.
func inputRequired(q *question) object {
	return object{"resultType": "input_required", "requestState": q.ID, "inputRequests": mcp.InputRequestMap{questionKey: form(q.Confirmation)}}
}

// resume gives a waiting call the answer that a stateless client's request brings,
// and serves it from there on. If r brings none, it returns the question again.
func (s *Server) resume(ctx context.Context, r *mcp.CallToolRequest) (object, error) {
	q := s.questions.Find(r.Params.RequestState)
	answer, answered := r.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	switch {
	case q == nil:
	case q.Call.name != r.Params.Name || !reflect.DeepEqual(decode(q.Call.args), decode(r.Params.Arguments)):
		return nil, invalidParams("this confirmation is for another call")
	case !answered:
		return inputRequired(q), nil
	case s.questions.Take(q.ID) != nil:
		q.Answer(answer.Action == "accept", nil)
		return s.relay(ctx, r, q.Call)
	}
	return nil, invalidParams("this confirmation has expired or been used; call the tool again")
}
