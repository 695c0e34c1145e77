// Package check finds what would keep plugins from loading. It needs no host,
// and runs no plugin code.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/exposure"
	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/examples"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// Policy is what the settings say about plugins, by name.
type Policy struct {
	Disabled, Required []string
	Rollouts           map[string]host.Rollout
	// Directories are the host's, where a plugin may be that is not checked.
	Directories []string
	// AreDirectories says that the paths are the host's plugin directories.
	AreDirectories bool
}

type Report struct {
	OK       bool      `json:"ok"`
	Plugins  []*Plugin `json:"plugins"`
	Problems []string  `json:"problems"` // those that concern no single plugin
	Warnings []string  `json:"warnings,omitempty"`
}

type Plugin struct {
	Name     string   `json:"name"` // the folder's, if the manifest cannot be read
	Version  string   `json:"version,omitempty"`
	Dir      string   `json:"dir"`
	Disabled bool     `json:"disabled,omitempty"`
	Problems []string `json:"problems"`
	Warnings []string `json:"warnings,omitempty"`

	manifest *manifest.Manifest
}

// Run checks paths together. Each is a plugin folder, or a folder of them.
func Run(paths []string, policy Policy) *Report {
	r := &Report{Plugins: []*Plugin{}, Problems: []string{}}
	var folders, siblings []string
	for _, path := range paths {
		found, single := r.find(path, policy)
		if folders = append(folders, found...); single {
			beside, _, _ := loader.Scan([]string{filepath.Dir(found[len(found)-1])}, nil)
			siblings = append(siblings, beside...)
		}
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	for _, dir := range folders {
		r.Plugins = append(r.Plugins, checkFolder(dir, policy))
	}
	checkSyntax(r.Plugins)
	winners := pickWinners(r.Plugins)
	var unchecked []*Plugin // of these only the manifests are read
	for _, dir := range siblings {
		if m, err := manifest.Read(dir); err == nil && !slices.Contains(folders, dir) {
			unchecked = append(unchecked, newPlugin(dir, m))
		}
	}
	beside := pickWinners(unchecked)
	checkDependencies(winners, beside)
	warnOfUnmatchedGuards(winners, beside)
	r.noteRollouts(policy, winners, beside)
	for _, name := range policy.Required {
		if p := winners[name]; p == nil || p.Disabled {
			r.Problems = append(r.Problems, fmt.Sprintf("the required plugin %q is missing or disabled", name))
		}
	}
	r.OK = len(r.Problems) == 0 && !slices.ContainsFunc(r.Plugins, func(p *Plugin) bool { return len(p.Problems) > 0 })
	return r
}

// Find returns the plugin folders that paths stand for, sorted and absolute, and checks none.
func Find(paths []string) (folders, warnings []string, err error) {
	var r Report
	for _, path := range paths {
		found, _ := r.find(path, Policy{})
		folders = append(folders, found...)
	}
	if slices.Sort(folders); r.Problems != nil {
		err = errors.New(strings.Join(r.Problems, "\n"))
	}
	return slices.Compact(folders), r.Warnings, err
}

// find returns the plugin folders that path stands for. If it is a single plugin, that comes last.
func (r *Report) find(path string, policy Policy) (folders []string, single bool) {
	dir, err := filepath.Abs(path)
	info, statErr := os.Stat(path)
	name := manifest.Detect(dir)
	switch err = cmp.Or(err, statErr); {
	case os.IsNotExist(err):
		r.Problems = append(r.Problems, path+": no such folder")
	case err != nil:
		r.Problems = append(r.Problems, err.Error())
	case !info.IsDir() && isBundle(path):
		r.Problems = append(r.Problems, notUnpacked(path))
	case !info.IsDir():
		r.Problems = append(r.Problems, path+": is a file; name the plugin's folder")
	case name != "" && (!policy.AreDirectories || disk.Exists(filepath.Join(dir, name))):
		listed, _, _ := loader.Scan([]string{dir}, func(known string) bool { return known == dir }) // a marketplace may be a plugin too
		r.noteMarketplace(dir)
		return append(listed, dir), true
	default:
		folders, groups, problems := loader.Scan([]string{dir}, nil)
		for _, problem := range problems {
			r.Problems = append(r.Problems, problem.Error())
		}
		r.noteClaudeCodeFiles(folders, groups)
		r.noteBundles(groups)
		if len(folders)+len(problems) == 0 {
			r.Problems = append(r.Problems, noPluginIn(path))
			return nil, false
		}
		// The host silently skips a folder whose manifest is missing or misnamed.
		for _, group := range groups {
			inside := func(folder string) bool { return strings.HasPrefix(folder, group+string(filepath.Separator)) }
			if filepath.Dir(group) == dir && filepath.Base(group) != claudecode.Folder && !slices.ContainsFunc(folders, inside) {
				r.Warnings = append(r.Warnings, noPluginIn(filepath.Join(path, filepath.Base(group))))
			}
		}
		return folders, false
	}
	return nil, false
}

func noPluginIn(path string) string {
	return fmt.Sprintf("%s: holds no plugin (a folder with a %s, a %s, a %s or a %s)",
		path, manifest.FileName, manifest.AgentPluginFileName, manifest.ClaudePluginFileName, manifest.SkillFileName)
}

func checkFolder(dir string, policy Policy) *Plugin {
	folder := loader.ReadFolder(dir, nil)
	p := newPlugin(dir, folder.Manifest)
	p.Disabled = p.Disabled || slices.Contains(policy.Disabled, p.Name)
	p.addProblem(folder.Err)
	p.addProblem(folder.CheckInstallers())
	p.Warnings = append(p.Warnings, folder.PackageWarnings...)
	if folder.Warning != "" {
		p.Warnings = append(p.Warnings, folder.Warning)
	}
	if m := folder.Manifest; m != nil && folder.Err == nil {
		config, err := m.ParseConfig(filepath.Join(dir, manifest.ConfigFileName), folder.Config, os.LookupEnv)
		warnings := m.Warnings
		if err == nil {
			var expanded *manifest.Expanded
			if expanded, err = m.Expand(config, os.LookupEnv, ""); err == nil {
				warnings, err = expanded.Warnings, missingOf(expanded.Parts)
			}
		}
		if p.Disabled && err != nil { // its config and its variables are needed only once it runs
			for line := range strings.SplitSeq(err.Error(), "\n") {
				p.Warnings = append(p.Warnings, "before it is enabled: "+line)
			}
		} else {
			p.addProblem(err)
		}
		if m.TestOnReload {
			_, err := examples.Read(dir, dir)
			p.addProblem(err)
		}
		if exposure.Secrets(m, folder.Config) != nil {
			if warning := exposure.Warning(dir); warning != "" {
				p.Warnings = append(p.Warnings, warning)
			}
		}
		p.Warnings = append(p.Warnings, m.Floating...)
		for _, part := range m.Parts {
			p.addProblem(part.Err)
		}
		for _, warning := range warnings {
			p.Warnings = append(p.Warnings, warning.String())
		}
	}
	return p
}

func newPlugin(dir string, m *manifest.Manifest) *Plugin {
	p := &Plugin{Name: filepath.Base(dir), Dir: dir, Problems: []string{}, manifest: m}
	if m != nil {
		p.Name, p.Version, p.Disabled = m.Name, m.Version.String(), !m.Enabled
	}
	return p
}

func (p *Plugin) addProblem(err error) {
	if err != nil {
		p.Problems = append(p.Problems, strings.Split(err.Error(), "\n")...)
	}
}

// pickWinners gives each name to its highest version, and the other folders a problem.
func pickWinners(plugins []*Plugin) map[string]*Plugin {
	claims := slices.DeleteFunc(slices.Clone(plugins), func(p *Plugin) bool { return p.manifest == nil })
	slices.SortStableFunc(claims, func(a, b *Plugin) int { return b.manifest.Version.Compare(a.manifest.Version) })
	winners := map[string]*Plugin{}
	for _, p := range claims {
		if winner := winners[p.Name]; winner != nil {
			p.addProblem(fmt.Errorf("%s is shadowed by %s %s in %s; remove or rename one of them", p.Dir, winner.Name, winner.Version, winner.Dir))
		} else {
			winners[p.Name] = p
		}
	}
	return winners
}

func checkDependencies(checked, siblings map[string]*Plugin) {
	var nodes []depgraph.Plugin
	for _, plugins := range []map[string]*Plugin{checked, siblings} {
		for name, p := range plugins {
			if !p.Disabled && cmp.Or(checked[name], p) == p {
				nodes = append(nodes, depgraph.Plugin{Wanted: new(p.manifest.Node())})
			}
		}
	}
	resolution := depgraph.Resolve(nodes)
	for name, p := range checked {
		p.addProblem(resolution.Blocked[name])
	}
}

// warnOfUnmatchedGuards finds globs that name no plugin, since a guard with a typo there guards nothing.
func warnOfUnmatchedGuards(checked, siblings map[string]*Plugin) {
	names := slices.Concat(slices.Sorted(maps.Keys(checked)), slices.Sorted(maps.Keys(siblings)))
	for _, p := range checked {
		for _, event := range p.manifest.Events {
			for _, glob := range event.Tools {
				if warning := unmatchedGlobWarning(glob, names); event.Guard && warning != "" && !slices.Contains(p.Warnings, warning) {
					p.Warnings = append(p.Warnings, warning)
				}
			}
		}
	}
}

func unmatchedGlobWarning(glob string, names []string) string {
	plugin, _, qualified := strings.Cut(glob, "/")
	matches := func(name string) bool {
		matched, _ := path.Match(plugin, name) // the manifest's reader has checked the glob
		return matched
	}
	if !qualified || slices.ContainsFunc(names, matches) {
		return ""
	}
	warning := fmt.Sprintf("the guard on %q matches no plugin here", glob)
	if nearest, ok := suggest.Nearest(plugin, names, 2); ok {
		warning += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return warning
}
