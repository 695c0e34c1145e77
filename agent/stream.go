package agent

import (
	"encoding/json"
	"strings"

	"github.com/plughost/plughost/agent/internal/chat"
)

type stream struct {
	send func(Progress)
	step int
	sent strings.Builder // the text of this step
}

func (s *stream) nextStep() {
	s.step++
	s.sent.Reset()
}

func (s *stream) text(piece string) {
	if s.send != nil && piece != "" {
		s.sent.WriteString(piece)
		s.send(Progress{Step: s.step, Text: piece})
	}
}

func (s *stream) tool(name string) {
	if s.send != nil {
		s.send(Progress{Step: max(s.step, 1), Tool: name})
	}
}

// conclude sends what the caller has not yet seen of the output.
func (s *stream) conclude(output json.RawMessage) {
	text, _ := chat.String(output)
	rest, continues := strings.CutPrefix(text, s.sent.String())
	if !continues || s.step == 0 {
		s.nextStep()
	}
	s.text(rest)
}

// textSink begins a step, and returns where its text is to go, or nil if the
// caller wants no stream. From the moment that a plugin could still change or
// refuse the text, none is passed on.
func (r *run) textSink() func(string) {
	if r.stream.send == nil {
		return nil
	}
	r.stream.nextStep()
	withheld := false
	return func(piece string) {
		withheld = withheld || r.host.Listens(postModelCall) || r.host.Listens(afterRun) || r.settings.Load().Slots[responseParser] != ""
		if !withheld {
			r.stream.text(piece)
		}
	}
}
