package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
)

const (
	confirmPatience = 5 * time.Minute
	maxParked       = 256
	// questionKey names the question among a result's inputRequests.
	questionKey = "confirm"
)

var (
	errNoElicitation = errors.New("it needs the user's approval, and this MCP client cannot ask for that (it has no elicitation); " +
		`to run it unasked, set "confirm": false for it in the plugin's manifest`)
	errNoAnswer     = errors.New("the user did not answer in time")
	errTooManyAsked = errors.New("too many calls are waiting for approval; try again later")
)

// A question asks the user to approve one run of a tool.
type question struct {
	// open ends when the call no longer waits for the answer.
	open  context.Context
	form  *mcp.ElicitParams
	reply chan verdict // has room for the one reply
}

type verdict struct {
	approved bool
	err      error
}

// confirm hands a question to whichever request attends the call. An open
// question does not keep the host from closing.
func (c *call) confirm(ctx context.Context, about host.Confirmation, closing <-chan struct{}) (bool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, confirmPatience, errNoAnswer)
	defer cancel()
	q := question{ctx, form(about), make(chan verdict, 1)}
	for unasked := c.questions; ; {
		select {
		case unasked <- q:
			unasked = nil
		case v := <-q.reply:
			return v.approved, v.err
		case <-closing:
			return false, errors.New("the host is shutting down")
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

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

// visible spells out the characters with which arguments could hide or reorder
// what the user reads.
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
func (q question) elicit(ctx context.Context, session *mcp.ServerSession) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(q.open, cancel)()
	answer, err := session.Elicit(ctx, q.form)
	q.reply <- verdict{err == nil && answer.Action == "accept", err}
}

// parking holds the calls whose questions are with stateless clients. Since the
// call itself waits, no hook runs twice, and an approval fits nothing else.
type parking struct {
	mu    sync.Mutex
	calls map[string]parkedCall // by request state
}

type parkedCall struct {
	*call
	question
}

// park returns the result that puts q to the client. If there is no room, it
// refuses q and returns nil.
func (p *parking) park(c *call, q question) object {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.calls) >= maxParked {
		q.reply <- verdict{err: errTooManyAsked}
		return nil
	}
	if p.calls == nil {
		p.calls = map[string]parkedCall{}
	}
	state := rand.Text()
	p.calls[state] = parkedCall{c, q}
	context.AfterFunc(q.open, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.calls, state)
	})
	return q.asResult(state)
}

func (q question) asResult(state string) object {
	return object{"resultType": "input_required", "requestState": state, "inputRequests": mcp.InputRequestMap{questionKey: q.form}}
}

// resume gives a parked call the answer that r brings. If r brings none, it
// returns the question again in place of the call.
func (p *parking) resume(r *mcp.CallToolRequest) (_ *call, again object, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parked, found := p.calls[r.Params.RequestState]
	answer, answered := r.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	switch {
	case !found:
		return nil, nil, invalidParams("this confirmation has expired or been used; call the tool again")
	case parked.name != r.Params.Name || !reflect.DeepEqual(decode(parked.args), decode(r.Params.Arguments)):
		return nil, nil, invalidParams("this confirmation is for another call")
	case !answered:
		return nil, parked.asResult(r.Params.RequestState), nil
	}
	delete(p.calls, r.Params.RequestState)
	parked.reply <- verdict{approved: answer.Action == "accept"}
	return parked.call, nil, nil
}
