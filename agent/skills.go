package agent

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/host"
)

const callSkillRequest = "call_skill"

// instructionParameters is what models are shown of a skill that gives out instructions.
const instructionParameters = `{"type":"object","properties":{"file":{"type":"string",` +
	`"description":"Leave out to get the instructions. Then name one of their files to read it."}}}`

// Skill describes a skill that a plugin offers.
type Skill struct {
	// Name is "plugin/skill".
	Name string `json:"name"`
	// Alias is the name that models and MCP clients see. See [host.Alias].
	Alias       string   `json:"alias"`
	Plugin      string   `json:"plugin"`
	Description string   `json:"description"`
	Category    string   `json:"category,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	// Parameters is the JSON Schema of the arguments, or nil.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Instructions says that the skill does nothing itself. For {} it returns
	// {"instructions", "files"}, and for {"file": PATH} it returns {"text"}.
	Instructions bool `json:"instructions"`
}

type skill struct {
	Skill
	Roles   map[string][]string `json:"tools"`
	Expects []string            `json:"expects"`
	offer   host.Offer
}

// Skills lists the skills in load order. [host.Host.Changed] says when to look again.
func (a *Agent) Skills() (skills []Skill) {
	for _, s := range a.skills() {
		skills = append(skills, s.Skill)
	}
	return skills
}

func (a *Agent) skills() (skills []skill) {
	for _, offer := range a.host.Offers("skill") {
		skills = append(skills, newSkill(offer))
	}
	return skills
}

func newSkill(offer host.Offer) skill {
	s := skill{offer: offer}
	_ = json.Unmarshal(offer.Spec, &s) // the manifest has been checked
	s.Name, s.Alias, s.Plugin = offer.Plugin+"/"+offer.Name, host.Alias(offer.Plugin, offer.Name), offer.Plugin
	if s.Instructions {
		s.Parameters = json.RawMessage(instructionParameters)
	}
	return s
}

// findOffer returns the offer that a name means: "plugin/name", or a bare name that only one plugin has.
func (a *Agent) findOffer(kind, name string) (found host.Offer, err error) {
	var meanings []string
	for _, offer := range a.host.Offers(kind) {
		if full := offer.Plugin + "/" + offer.Name; name == full || name == offer.Name {
			found, meanings = offer, append(meanings, full)
		}
	}
	if len(meanings) == 0 {
		err = errorf(host.NotFound, "unknown %s %.200q", kind, name)
	} else if len(meanings) > 1 {
		err = errorf(host.Conflict, "%s name %q is ambiguous; use %s", kind, name, strings.Join(meanings, " or "))
	}
	return found, err
}

// CallSkill runs "plugin/skill", or a bare name that only one plugin has, as
// part of task. A result that lacks an expected field is a ToolError.
func (a *Agent) CallSkill(ctx context.Context, task *host.Task, name string, args any) (json.RawMessage, error) {
	offer, err := a.findOffer("skill", name)
	if err != nil {
		return nil, task.Refuse(ctx, "skill", name, args, err)
	}
	s := newSkill(offer)
	result, err := task.Invoke(ctx, offer, args, host.InvokeOptions{CallTool: a.roleCaller(s.Roles)})
	if err != nil {
		return nil, err
	}
	result = chat.Encode(result)
	if err := s.checkResult(result); err != nil {
		return nil, err
	}
	return result, nil
}

func (a *Agent) serveCallSkill(ctx context.Context, from *host.Task, params json.RawMessage) (json.RawMessage, error) {
	var request struct {
		Skill string
		Args  json.RawMessage
	}
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, errorf(host.Invalid, "the parameters of %s cannot be read: %v", callSkillRequest, err)
	}
	return a.CallSkill(ctx, from, request.Skill, request.Args)
}

// An incompleteResult lacks an expected field. It passes the task to the next candidate.
type incompleteResult struct{ cause *host.Error }

func (m incompleteResult) Error() string { return m.cause.Message }
func (m incompleteResult) Unwrap() error { return m.cause }

func (s skill) checkResult(result json.RawMessage) error {
	var fields map[string]*json.RawMessage
	_ = json.Unmarshal(result, &fields) // what is no object has no fields
	for _, field := range s.Expects {
		if fields[field] == nil {
			return incompleteResult{pluginErrorf(s.Plugin, host.ToolError, "the result of skill %s lacks %q", s.Name, field)}
		}
	}
	return nil
}
