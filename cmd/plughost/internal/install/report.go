package install

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
	"github.com/plughost/plughost/cmd/plughost/internal/resolve"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// Report says what was added or updated. It holds no secret.
type Report struct {
	Plugin string `json:"plugin"`
	Dir    string `json:"dir"`
	Source string `json:"source"`
	Ref    string `json:"ref,omitempty"`
	Path   string `json:"path,omitempty"`
	Release
	Summary
	Notes []string `json:"notes"`

	// Changed is false if an update has found nothing new. The fields below are set only by an update.
	Changed  bool     `json:"changed"`
	Previous Release  `json:"previous,omitzero"`
	Gained   Summary  `json:"gained,omitzero"`
	Lost     Summary  `json:"lost,omitzero"`
	Packages []string `json:"packages,omitempty"`
	Files    []string `json:"files,omitempty"`
}

// Origin returns the source as one would add it.
func (r *Report) Origin() string {
	text := r.Source
	if r.Ref != "" {
		text += " --ref " + r.Ref
	}
	if r.Path != "" {
		text += " --path " + r.Path
	}
	return text
}

// Release is the exact version or commit of a source.
type Release struct {
	Version string `json:"version,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

func (r Release) String() string {
	return resolve.Package{Version: r.Version, Commit: r.Commit}.String()
}

// Summary is what a user has to know before a plugin runs.
type Summary struct {
	Hooks   []string `json:"hooks"`
	Reaches []string `json:"reaches"`
	// Needs is what keeps it from starting.
	Needs []string `json:"needs"`
}

func (d *draft) report(folder string, dirs []string) (*Report, error) {
	m, err := manifest.ReadAs(d.dir, folder)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Plugin: m.Name, Dir: folder, Source: d.Source, Ref: d.Ref, Path: d.Path, Release: Release{d.Version, d.Commit},
		Summary: summarize(m, d.dir, dirs), Notes: append([]string{}, slices.Concat(d.notes, m.Floating)...), Changed: true,
	}
	for _, warning := range m.Warnings {
		r.Notes = append(r.Notes, warning.String())
	}
	for _, part := range m.Parts {
		if part.Err != nil {
			r.Notes = append(r.Notes, part.Err.Error())
		}
	}
	if !m.Enabled {
		r.Notes = append(r.Notes, `its manifest has "enabled": false, so no host starts it`)
	}
	return r, nil
}

func summarize(m *manifest.Manifest, dir string, dirs []string) Summary {
	var config []byte
	if m.Configurable() {
		config, _ = jsondoc.ReadFile(filepath.Join(dir, manifest.ConfigFileName)) // there may be none
	}
	return Summary{hooksOf(m), reachOf(m, config), needsOf(m, config, dirs)}
}

func hooksOf(m *manifest.Manifest) []string {
	hooks := []string{}
	for _, event := range m.Events {
		hook := event.Name
		if len(event.Tools) > 0 {
			hook += " of " + strings.Join(event.Tools, ", ")
		}
		if len(event.Kinds) > 0 {
			hook += " (" + strings.Join(event.Kinds, ", ") + ")"
		}
		if event.Guard {
			hook += ", as a guard"
		}
		hooks = append(hooks, hook)
	}
	for _, offer := range m.Offers {
		if offer.Kind == "slot" {
			hooks = append(hooks, "the agent's slot "+offer.Name)
		}
	}
	return hooks
}

func reachOf(m *manifest.Manifest, config []byte) []string {
	reach, runs := []string{}, m.Entry != "" || m.Command != nil
	add := func(format string, items ...string) {
		for _, item := range items {
			if text := fmt.Sprintf(format, item); !slices.Contains(reach, text) {
				reach = append(reach, text)
			}
		}
	}
	servers := []*manifest.MCP{m.MCP}
	for _, part := range m.Parts {
		if part.Server != nil {
			servers = append(servers, part.Server.MCP)
		}
	}
	for _, server := range slices.DeleteFunc(servers, func(s *manifest.MCP) bool { return s == nil }) {
		runs = runs || server.Command != ""
		if address, err := url.Parse(server.URL); err == nil && address.Host != "" {
			add("the server at %s", address.Host)
		} else if server.URL != "" {
			add("%s", "a server whose address its config gives")
		}
	}
	switch p := m.Permissions; {
	case !runs:
	case p == nil:
		reach = slices.Insert(reach, 0, "the network and all your files: it does not ask to be confined")
	default:
		if add("%s", "its own files"); p.Network {
			add("%s", "the network")
		}
		add("%s, to read", p.Read...)
		add("%s, to write", p.Write...)
	}
	add("the variable %s", m.EnvNames(config)...)
	for _, need := range m.Needs {
		add("the plugin %s", need.Name)
	}
	add("the context namespace %s", without(m.Reads, []string{strings.ReplaceAll(m.Name, ".", "_")})...)
	return reach
}

func needsOf(m *manifest.Manifest, source []byte, dirs []string) []string {
	needs := []string{}
	config, err := m.ParseConfig(manifest.ConfigFileName, source, os.LookupEnv)
	errs := []error{err}
	if err == nil {
		expanded, err := m.Expand(config, os.LookupEnv, "")
		errs = []error{err}
		for _, part := range cmp.Or(expanded, &manifest.Expanded{}).Parts {
			errs = append(errs, part.Err)
		}
	}
	for _, err := range errs {
		problems, _ := errors.AsType[manifest.Problems](err)
		for _, problem := range problems {
			problem.File, problem.Line = filepath.Base(problem.File), 0
			needs = append(needs, problem.String())
		}
	}
	present := importer.PluginsIn(dirs)
	for _, need := range m.Needs {
		if !need.Optional && present[need.Name] == "" {
			needs = append(needs, "the plugin "+need.Name)
		}
	}
	return needs
}

func without(items, others []string) []string {
	return slices.DeleteFunc(append([]string{}, items...), func(item string) bool { return slices.Contains(others, item) })
}

// compare fills in what an update changes.
func (r *Report) compare(u *update, step replacement, dirs []string) {
	var old Summary
	if m, err := manifest.Read(u.folder); err == nil {
		old = summarize(m, u.folder, dirs)
	}
	r.Previous = Release{u.was.Version, u.was.Commit}
	r.Gained = Summary{without(r.Hooks, old.Hooks), without(r.Reaches, old.Reaches), without(r.Needs, old.Needs)}
	r.Lost = Summary{without(old.Hooks, r.Hooks), without(old.Reaches, r.Reaches), without(old.Needs, r.Needs)}
	versionsIn := func(dir string) map[string]string {
		return resolve.Versions(func(name string) []byte {
			text, _ := readFile(filepath.Join(dir, name)) // there may be none
			return text
		})
	}
	before, after := versionsIn(step.folder), versionsIn(step.stage)
	for _, name := range differing(before, after) {
		r.Packages = append(r.Packages, fmt.Sprintf("%s %s -> %s", name, cmp.Or(before[name], "none"), cmp.Or(after[name], "none")))
	}
	if len(before) == 0 && len(after) > 0 {
		r.Packages = []string{fmt.Sprintf("%d pinned", len(after))}
	}
	r.Files = differing(step.old, step.next)
}

func differing(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return a[key] == b[key] })
}
