package agent

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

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

// skill is a Skill with what it takes to run it.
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
		s := skill{offer: offer}
		_ = json.Unmarshal(offer.Spec, &s) // the manifest has been checked
		s.Name, s.Alias, s.Plugin = offer.Plugin+"/"+offer.Name, host.Alias(offer.Plugin, offer.Name), offer.Plugin
		if s.Instructions {
			s.Parameters = json.RawMessage(instructionParameters)
		}
		skills = append(skills, s)
	}
	return skills
}

// CallSkill runs "plugin/skill", or a bare name that only one plugin has, as
// part of task. A result that lacks an expected field is a ToolError.
func (a *Agent) CallSkill(ctx context.Context, task *host.Task, name string, args any) (json.RawMessage, error) {
	s, err := a.findSkill(name)
	if err != nil {
		return nil, task.Refuse(ctx, "skill", name, args, err)
	}
	result, err := task.Invoke(ctx, s.offer, args, host.InvokeOptions{CallTool: a.roleCaller(s.Roles), Check: s.checkArgs})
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
	var request wire.SkillRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, wire.Errorf(host.Invalid, "the parameters of %s cannot be read: %v", wire.AskCallSkill, err)
	}
	return a.CallSkill(ctx, from, request.Skill, request.Args)
}

func (a *Agent) findSkill(name string) (skill, error) {
	found := slices.DeleteFunc(a.skills(), func(s skill) bool { return s.Name != name && s.offer.Name != name })
	switch len(found) {
	case 0:
		return skill{}, wire.Errorf(host.NotFound, "unknown skill %.200q", name)
	case 1:
		return found[0], nil
	}
	return skill{}, wire.Errorf(host.Conflict, "skill name %q is ambiguous; use %s", name, strings.Join(namesOf(found), " or "))
}

func namesOf(skills []skill) (names []string) {
	for _, s := range skills {
		names = append(names, s.Name)
	}
	return names
}

func (s skill) checkArgs(args json.RawMessage) error {
	if s.Parameters == nil {
		return nil
	}
	check, err := manifest.CompileParameters(s.Parameters)
	if err != nil {
		return err
	}
	return check(args)
}

// A miss is a result that lacks an expected field. It passes the task to the next candidate.
type miss struct{ cause *host.Error }

func (m miss) Error() string { return m.cause.Message }
func (m miss) Unwrap() error { return m.cause }

func (s skill) checkResult(result json.RawMessage) error {
	var fields map[string]*json.RawMessage
	_ = json.Unmarshal(result, &fields) // what is no object has no fields
	for _, field := range s.Expects {
		if fields[field] == nil {
			return miss{s.errorf(host.ToolError, "the result of skill %s lacks %q", s.Name, field)}
		}
	}
	return nil
}

func (s skill) errorf(code host.Code, format string, args ...any) *host.Error {
	err := wire.Errorf(code, format, args...)
	err.Plugin = s.Plugin
	return err
}
