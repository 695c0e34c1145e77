package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/server"
)

// Access returns the part of the settings that package server takes, with the tokens read from the environment.
func (s Settings) Access() (server.AccessSettings, error) {
	result := server.AccessSettings{Callers: map[string]server.Caller{}, ApprovalExpiry: time.Duration(s.Approvals.Expire)}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(s.Callers)) {
		c := s.Callers[name]
		var err error
		c.Token, err = readSecret("callers."+name+".token", c.Token)
		result.Callers[name], problems = c, append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return result, err
	}
	return result, result.Check()
}

// checkCallers reports what can be told without the environment.
func (s Settings) checkCallers() error {
	problems := []error{server.AccessSettings{Callers: s.Callers}.Check()}
	for _, name := range slices.Sorted(maps.Keys(s.Callers)) {
		c := s.Callers[name]
		// Taken as it is, such a token would be easy to guess.
		if strings.HasPrefix(c.Token, "$") && !strings.HasPrefix(c.Token, "${env:") {
			problems = append(problems, fmt.Errorf(`callers.%s.token: to read a variable, write "${env:NAME}"`, name))
		}
		for _, agent := range c.Agents {
			if _, known := s.Agents[agent]; !known && agent != "default" {
				problems = append(problems, fmt.Errorf("callers.%s.agents: there is no agent %q; add it under agents, or remove it here", name, agent))
			}
		}
	}
	return errors.Join(problems...)
}
