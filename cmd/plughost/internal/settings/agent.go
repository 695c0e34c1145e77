package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/agent"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Model is a model on an OpenAI-compatible server.
type Model struct {
	BaseURL string   `yaml:"base_url"`
	Model   string   `yaml:"model"`
	APIKey  string   `yaml:"api_key"`
	Timeout Interval `yaml:"timeout"`
}

// Profile is a named agent.
type Profile struct {
	Model       string   `yaml:"model"`
	System      string   `yaml:"system"`
	Tools       []string `yaml:"tools"`
	MaxSteps    int      `yaml:"max_steps"`
	AutoApprove bool     `yaml:"auto_approve"`
}

// Agent returns the part of the settings that package agent takes. Only here are
// keys read from the environment, since no command but the host's needs them.
func (s Settings) Agent() (agent.Settings, error) {
	result := s.agentAsWritten()
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(result.Models)) {
		model := result.Models[name]
		variable, isReference := strings.CutPrefix(model.APIKey, "${env:")
		if !isReference {
			continue
		}
		variable = strings.TrimSuffix(variable, "}")
		if !variableName.MatchString(variable) { // it may be the key itself
			problems = append(problems, fmt.Errorf("models.%s.api_key: ${env:NAME} takes the name of a variable", name))
		} else if model.APIKey = strings.TrimSpace(os.Getenv(variable)); model.APIKey == "" {
			problems = append(problems, fmt.Errorf("models.%s.api_key: the variable %s is not set in the host's environment", name, variable))
		}
		result.Models[name] = model
	}
	return result, errors.Join(append(problems, result.Check())...)
}

func (s Settings) agentAsWritten() agent.Settings {
	result := agent.Settings{Models: map[string]agent.Model{}, Agents: map[string]agent.Profile{}, Slots: s.Slots}
	for name, m := range s.Models {
		result.Models[name] = agent.Model{BaseURL: m.BaseURL, Model: m.Model, APIKey: m.APIKey, Timeout: time.Duration(m.Timeout)}
	}
	for name, profile := range s.Agents {
		result.Agents[name] = agent.Profile(profile)
	}
	return result
}

// checkAgent checks the agent's settings, and names the file in each problem.
func (s Settings) checkAgent(file string) error {
	err := s.agentAsWritten().Check()
	if err == nil {
		return nil
	}
	return errors.New(file + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+file+": "))
}
