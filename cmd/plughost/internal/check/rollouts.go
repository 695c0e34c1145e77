package check

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// noteRollouts says where the settings ask for a rollout that would not take place.
func (r *Report) noteRollouts(policy Policy, checked, siblings map[string]*Plugin) {
	if len(policy.Rollouts) == 0 {
		return
	}
	names := slices.Concat(slices.Sorted(maps.Keys(siblings)), namesIn(policy.Directories))
	for _, p := range r.Plugins {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(policy.Rollouts)) {
		if p := checked[name]; p != nil {
			p.noteRollout(policy.Rollouts[name])
		} else if !slices.Contains(names, name) {
			note := fmt.Sprintf("rollouts names %q, which no plugin directory has; that is right only for a deployed plugin", name)
			if nearest, ok := suggest.Nearest(name, names, 2); ok {
				note += fmt.Sprintf("; did you mean %q?", nearest)
			}
			r.Warnings = append(r.Warnings, note)
		}
	}
}

func namesIn(directories []string) (names []string) {
	folders, _, _ := loader.Scan(directories, nil) // their problems are not this check's
	for _, dir := range folders {
		if m, err := manifest.Read(dir); err == nil {
			names = append(names, m.Name)
		}
	}
	return names
}

func (p *Plugin) noteRollout(rollout host.Rollout) {
	if why := cmp.Or(p.manifest.WhyNoRollout(), p.whyHandedOver()); why != "" {
		p.Warnings = append(p.Warnings, "gets no rollout, so new code serves at once: "+why)
	} else if rollout.Compare > 0 && !p.mayHaveReadOnlyTool() {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"its rollout has nothing to compare: no read_only tool was found; mark those that change nothing, or remove rollouts.%s.compare", p.Name))
	}
}

// Handlers and typed tools are known for sure only once a plugin runs, so its code is searched for their names.
var (
	namesOnUnload = regexp.MustCompile(`\b(on_unload|[oO]nUnload)\b`)
	marksReadOnly = regexp.MustCompile(`\b(read_only|[rR]eadOnly)\b`)
)

func (p *Plugin) whyHandedOver() string {
	if p.manifest.Reload != "" {
		return ""
	}
	place := findIn(p.Dir, p.entryFiles(), namesOnUnload)
	if place == "" {
		return ""
	}
	return place + ` has on_unload, so one version runs at a time; if two can run at once, set "reload": "overlap" in its manifest`
}

func (p *Plugin) mayHaveReadOnlyTool() bool {
	m := p.manifest
	hasServer := m.MCP != nil || slices.ContainsFunc(m.Parts, func(part manifest.Part) bool { return part.Server != nil })
	return hasServer || slices.ContainsFunc(m.Tools, func(t manifest.Tool) bool { return t.ReadOnly }) ||
		findIn(p.Dir, p.sourceFiles(), marksReadOnly) != ""
}
