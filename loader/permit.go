package loader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/pathpolicy"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
	"github.com/plughost/plughost/manifest"
)

// Sandbox is the operator's policy on confinement.
type Sandbox struct {
	// Require confines every plugin in a folder, and lets it ask only for what
	// Grants has under its name. One that declares no permissions gets its grant.
	Require bool
	Grants  map[string]Grant
	// AllowUnenforced lets a plugin run with less confinement than it is to
	// have, where the system cannot enforce it all.
	AllowUnenforced bool
	// Directories are those that hold plugins. No confined plugin gets at them,
	// nor at the directory that its own folder is in.
	Directories []string
	// PrivateFiles are granted to no confined plugin.
	PrivateFiles []string
}

func (s Sandbox) confines(m *manifest.Manifest) bool { return s.limitsAccess(m) || m.MemoryLimit > 0 }

func (s Sandbox) limitsAccess(m *manifest.Manifest) bool { return s.Require || m.Permissions != nil }

// askedBy returns what a plugin declares, or else its grant.
func (s Sandbox) askedBy(m *manifest.Manifest) Grant {
	if p := m.Permissions; p != nil {
		return Grant{Network: p.Network, Read: p.Read, Write: p.Write}
	}
	return s.Grants[m.Name]
}

// Grant is what one plugin may ask for. A path covers all that is below it,
// and Write includes Read. A relative path starts at the plugin's folder.
type Grant struct {
	Network     bool
	Read, Write []string
	// Env names the host's variables that the plugin may read with ${env:NAME}.
	Env []string
}

// Permit says why a plugin may not run under policy, with the settings that
// would let it. Call it before the plugin's config is parsed, since even an error
// could show what a linked config.json leads to. It touches the disk.
func (l *Loader) Permit(policy Sandbox, m *manifest.Manifest, sourceDir string, configSource []byte) error {
	if sourceDir == "" || !policy.confines(m) {
		return nil
	}
	paths := pathpolicy.New(sourceDir, l.Dir.Path(), policy.Directories, policy.PrivateFiles...)
	box, err := l.sandboxFor(policy, m, paths, m.EnvNames(configSource))
	if err != nil || box.Access == nil {
		return err
	}
	return paths.CheckLinks(*box.Access)
}

// confine sets the sandbox of a version, and describes it.
func (l *Loader) confine(version *launch.Plugin, spec Spec) (description string, err error) {
	if !spec.Sandbox.confines(spec.Manifest) {
		return "", nil
	}
	paths := pathpolicy.New(spec.SourceDir, l.Dir.Path(), spec.Sandbox.Directories, spec.Sandbox.PrivateFiles...)
	box, err := l.sandboxFor(spec.Sandbox, spec.Manifest, paths, spec.Manifest.EnvNames(nil))
	if err != nil {
		return "", err
	}
	description = box.String()
	if box.Access != nil {
		if absent := slices.DeleteFunc(slices.Concat(box.Access.Read, box.Access.Write), realpath.Exists); len(absent) > 0 {
			description += fmt.Sprintf("; not granted while missing: %q", absent)
		}
		box.Access.Write = append(box.Access.Write, spec.DataDir)
		if version.ReadOnly { // the copy links into the stored version
			stored, err := l.Versions.StoredDirs(spec.Digest)
			if err != nil {
				return "", err
			}
			box.Access.Read = append(box.Access.Read, stored...)
		}
	}
	version.Sandbox = box
	version.Private = paths.Private
	return description, nil
}

// sandboxFor returns what a plugin gets, if it may have all it asks for and the system can enforce that.
func (l *Loader) sandboxFor(policy Sandbox, m *manifest.Manifest, paths pathpolicy.Policy, envNames []string) (*sandbox.Sandbox, error) {
	box := &sandbox.Sandbox{System: l.system(), Memory: m.MemoryLimit}
	if policy.limitsAccess(m) {
		access, err := accessFor(policy, m, paths, envNames)
		if err != nil {
			return nil, err
		}
		box.Access = &access
	}
	if gaps := box.Gaps(); gaps != nil && hasProcess(m) && !policy.AllowUnenforced {
		return nil, fmt.Errorf("it is to be confined, and this system cannot enforce: %s; to run it all the same, put this in the settings:\nsandbox:\n  allow_unenforced: true",
			strings.Join(gaps, ", "))
	}
	return box, nil
}

func isRemote(m *manifest.Manifest) bool { return m.MCP != nil && m.MCP.URL != "" }

// hasProcess is false for skills, and for servers that the host connects to on a plugin's behalf.
func hasProcess(m *manifest.Manifest) bool {
	if m.Parts == nil {
		return !isRemote(m)
	}
	return slices.ContainsFunc(m.Parts, func(part manifest.Part) bool { return part.Server != nil && hasProcess(part.Server) })
}

func accessFor(policy Sandbox, m *manifest.Manifest, paths pathpolicy.Policy, envNames []string) (sandbox.Access, error) {
	grant, asked := policy.Grants[m.Name], policy.askedBy(m)
	access, err := paths.Resolve(asked.Network, asked.Read, asked.Write)
	if err != nil || !policy.Require {
		return access, err
	}
	granted, err := paths.Resolve(grant.Network, grant.Read, grant.Write)
	if err != nil {
		return access, fmt.Errorf("sandbox.grants.%s: %w", m.Name, err)
	}
	needed := Grant{
		Network: grant.Network || access.Network || isRemote(m),
		Read:    slices.Concat(grant.Read, outside(access.Read, slices.Concat(granted.Read, granted.Write))),
		Write:   slices.Concat(grant.Write, outside(access.Write, granted.Write)),
		Env:     slices.Concat(grant.Env, slices.DeleteFunc(envNames, func(name string) bool { return slices.Contains(grant.Env, name) })),
	}
	if needed.yaml() != grant.yaml() {
		return access, fmt.Errorf("it asks for more than it is granted; to allow that, put this in the settings:\nsandbox:\n  grants:\n    %q:%s",
			m.Name, needed.yaml())
	}
	return access, nil
}

func outside(paths, granted []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return realpath.Within(path, granted...) })
}

// yaml writes a grant as the settings have it.
func (g Grant) yaml() (lines string) {
	const indent = "\n      "
	if g.Network {
		lines = indent + "network: true"
	}
	list := func(key string, values []string) {
		if len(values) > 0 {
			lines += indent + key + ": " + string(jsondoc.Encode(values))
		}
	}
	list("read", g.Read)
	list("write", g.Write)
	list("env", g.Env)
	return lines
}
