package manifest

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/runner"
)

// findFloating notes each server that npx, uvx or their like fetch. An exact version
// is no cure, since the package's own dependencies are still chosen anew.
func (r *reader) findFloating() {
	m := r.manifest
	servers := []*MCP{m.MCP}
	for _, part := range m.Parts {
		if part.Server != nil {
			servers = append(servers, part.Server.MCP)
		}
	}
	for _, server := range servers {
		if server == nil {
			continue
		}
		c, ok := runner.Parse(append([]string{server.Command}, server.Args...))
		if !ok || !c.Floats() || c.RunsOwnPackage(r.workDir(server)) {
			continue
		}
		what := "its package"
		if name := c.Registry.Name(c.Packages[0]); name != "" { // the rest may hold a password
			what = name
		}
		m.Floating = append(m.Floating, fmt.Sprintf("its version floats: %s may fetch other code for %s or its dependencies at any start; `plughost update %s` pins it", c.Runner, what, m.Name))
	}
}

func (r *reader) workDir(server *MCP) string {
	switch {
	case filepath.IsAbs(server.Dir):
		return server.Dir
	case strings.HasPrefix(server.Dir, "${"):
		return r.dir
	}
	return filepath.Join(r.dir, server.Dir)
}
