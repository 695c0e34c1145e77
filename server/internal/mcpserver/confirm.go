package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

var errNoElicitation = errors.New("it needs the user's approval, and this MCP client cannot ask for that (it has no elicitation); " +
	`to run it unasked, set "confirm": false for it in the plugin's manifest`)

// confirmer returns the way by which the host has the user, or else an approver, approve one run of a tool.
func (s *Server) confirmer(r *request, c *call) func(context.Context, host.Confirmation) (bool, error) {
	return func(ctx context.Context, about host.Confirmation) (bool, error) {
		asked := form(about)
		if !s.caller.Rule().SelfApprove || !wire.Question(asked).Suits(r.client().Capabilities) {
			if confirm := s.queue(s.caller); confirm != nil {
				return confirm(ctx, about)
			}
			return false, errNoElicitation
		}
		this := round{call: c, asked: []host.Question{asked}}
		if s.inFleet() && r.direct && about.Source == source && about.RedirectedBy == "" && about.Failed == nil {
			this.movable = &about
		}
		var err error
		answers := r.movedAnswers(about, this.asked)
		if answers == nil {
			answers, err = s.ask(ctx, r, this)
		}
		return err == nil && s.caller.Rule().SelfApprove && textOf(jsondoc.Members(answers[0])["action"]) == "accept", err
	}
}

// form has no fields: to accept it is to approve.
func form(about host.Confirmation) host.Question {
	// What is spelt out could hide or reorder what the user reads.
	args := spellOut(string(about.MaskedArgs()), func(c rune) bool { return !unicode.IsGraphic(c) && c != '\n' })
	message := fmt.Sprintf("Run %s (%s risk) with these arguments?\n\n%s", about.Tool, about.Risk, args)
	if plugin, ok := strings.CutPrefix(about.Source, "plugin:"); ok {
		message += "\n\nThe plugin " + plugin + " makes this call."
	}
	if about.RedirectedBy != "" {
		message += "\n\nThe plugin " + about.RedirectedBy + " chose it in place of the tool that was called."
	}
	return host.Question{Key: "confirm", Method: wire.Elicitation, Params: jsondoc.Encode(object{
		"mode": "form", "message": message, "requestedSchema": object{"type": "object", "properties": object{}},
		"_meta": object{"plughost/confirmation": about.Tool},
	})}
}

// spellOut writes the chosen characters as escapes.
func spellOut(text string, chosen func(rune) bool) string {
	var shown strings.Builder
	for _, c := range text {
		if chosen(c) {
			fmt.Fprintf(&shown, `\u%04x`, c)
		} else {
			shown.WriteRune(c)
		}
	}
	return shown.String()
}
