package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/plughost/plughost/host"
)

const (
	defaultName      = "default"
	defaultMaxSteps  = 20
	defaultMaxResult = 256 << 10
	categoryPrefix   = "category:"
)

// The slots.
const (
	promptGenerator = "prompt_generator"
	modelRequester  = "model_requester"
	responseParser  = "response_parser"
	toolManager     = "tool_manager"
	sessionStore    = "session"
)

// Settings are what [Agent.Configure] can change while tasks run.
type Settings struct {
	// Models are OpenAI-compatible servers, by the names that profiles and hooks use.
	Models map[string]Model
	// Agents are the profiles that a request can name. "default" need not be among them.
	Agents map[string]Profile
	// Slots maps a slot, such as "session", to the plugin that fills it.
	Slots map[string]string
}

// Model is a model on an OpenAI-compatible server.
type Model struct {
	// BaseURL is what precedes "/chat/completions". It has no default.
	BaseURL string
	// Model is the server's name for it. The default is its name in the settings.
	Model  string
	APIKey string
	// Timeout bounds one request with its retries. The default is 10 minutes.
	Timeout time.Duration
}

// Profile is a named agent.
type Profile struct {
	// Model names one of Settings.Models, or a plugin's model. The default is
	// the one named "default" in the settings, or their only one.
	Model string
	// System is the system prompt.
	System string
	// Tools are the tools and skills that it may use: globs of "plugin/name" or
	// of the bare name, or "category:NAME" for skills. If nil, all are allowed.
	Tools []string
	// MaxSteps bounds the model calls of one task. The default is 20.
	MaxSteps int
	// AutoApprove runs risky tools without confirmation.
	AutoApprove bool
	// MaxResult bounds what the model gets of one call's result, in bytes. The default is 256 KiB.
	MaxResult int
	// Images has the model shown the images in the results of MCP tools. Without
	// it, it is only told of them, since a model that cannot see refuses them.
	Images bool
}

// Check reports every problem of the settings, each with its key in config.yaml.
func (s Settings) Check() error {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	for _, name := range sortedKeys(s.Models) {
		model := s.Models[name]
		require(isBaseURL(model.BaseURL), "models.%s.base_url: must be an address such as https://HOST/v1, with no password in it", name)
		require(!strings.ContainsFunc(model.APIKey, unicode.IsControl), "models.%s.api_key: must be one line", name)
		require(model.Timeout >= 0, "models.%s.timeout: must not be negative", name)
	}
	for _, name := range sortedKeys(s.Agents) {
		require(s.Agents[name].MaxSteps >= 0, "agents.%s.max_steps: must not be negative", name)
		require(s.Agents[name].MaxResult >= 0, "agents.%s.max_result: must not be negative", name)
		for _, pattern := range s.Agents[name].Tools {
			_, err := path.Match(pattern, "")
			require(err == nil, "agents.%s.tools: %q is not a name, or a pattern such as files/*", name, pattern)
		}
	}
	slots := []string{promptGenerator, modelRequester, responseParser, toolManager, sessionStore}
	for _, slot := range sortedKeys(s.Slots) {
		require(slices.Contains(slots, slot), "slots.%s: unknown slot; the slots are %s", slot, strings.Join(slots, ", "))
	}
	return errors.Join(problems...)
}

func isBaseURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" && address.User == nil
}

func (s Settings) clone() *Settings {
	s.Models, s.Agents, s.Slots = maps.Clone(s.Models), maps.Clone(s.Agents), maps.Clone(s.Slots)
	for name, profile := range s.Agents {
		profile.Tools = slices.Clone(profile.Tools)
		s.Agents[name] = profile
	}
	return &s
}

// profile returns a named agent with its defaults filled in. A nil allow allows all.
func (s *Settings) profile(name string, allow func(name string, autoApprove bool) bool) (Profile, error) {
	hidden := func(name string) bool { return allow != nil && !allow(name, s.Agents[name].AutoApprove) }
	profile, found := s.Agents[name]
	if !found && name != defaultName || hidden(name) {
		names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(append(sortedKeys(s.Agents), defaultName)))), hidden)
		if len(names) == 0 {
			return Profile{}, errorf(host.NotFound, "unknown agent %.100q; this caller may run none", name)
		}
		return Profile{}, errorf(host.NotFound, "unknown agent %.100q; the agents are %s", name, strings.Join(names, ", "))
	}
	for model := range s.Models {
		if model == defaultName || len(s.Models) == 1 {
			profile.Model = cmp.Or(profile.Model, model)
		}
	}
	profile.MaxSteps = cmp.Or(profile.MaxSteps, defaultMaxSteps)
	profile.MaxResult = cmp.Or(profile.MaxResult, defaultMaxResult)
	return profile, nil
}

// allows reports whether the profile may use "plugin/name".
func (p Profile) allows(name, category string) bool {
	return p.Tools == nil || slices.ContainsFunc(p.Tools, func(pattern string) bool {
		if wanted, ok := strings.CutPrefix(pattern, categoryPrefix); ok {
			return category != "" && wanted == category
		}
		full, _ := path.Match(pattern, name)
		bare, _ := path.Match(pattern, path.Base(name))
		return full || bare
	})
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
