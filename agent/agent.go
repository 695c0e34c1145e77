// Package agent runs an agent loop over a host's plugins.
package agent

// Agent runs tasks. It is safe for concurrent use.
type Agent struct{}
