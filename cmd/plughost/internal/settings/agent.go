package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/internal/reference"
)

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
		if !reference.IsVariable(variable) { // it may be the key itself
			problems = append(problems, fmt.Errorf("models.%s.api_key: ${env:NAME} takes the name of a variable", name))
		} else if model.APIKey = strings.TrimSpace(os.Getenv(variable)); model.APIKey == "" {
			problems = append(problems, fmt.Errorf("models.%s.api_key: the variable %s is not set in the host's environment", name, variable))
		}
		result.Models[name] = model
	}
	return result, errors.Join(append(problems, result.Check())...)
}

func (s Settings) agentAsWritten() agent.Settings {
	return agent.Settings{Models: maps.Clone(s.Models), Agents: s.Agents, Slots: s.Slots}
}

// checkAgent checks the agent's settings, and names the file in each problem.
func (s Settings) checkAgent(file string) error {
	err := s.agentAsWritten().Check()
	if err == nil {
		return nil
	}
	return errors.New(file + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+file+": "))
}
