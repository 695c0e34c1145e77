package hotreload

import (
	"errors"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
)

// Plugins returns every plugin in load order.
func (r *Reconciler) Plugins() []inspect.Status {
	plugins := r.statuses()
	for i := range plugins {
		r.addSetAside(&plugins[i])
	}
	return plugins
}

func (r *Reconciler) statuses() []inspect.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	var nodes []depgraph.Node
	for name, e := range r.entries {
		if !e.listed() {
			continue
		}
		node := depgraph.Node{Name: name}
		if m := e.manifest(); m != nil {
			node = m.Node()
		}
		nodes = append(nodes, node)
	}
	plugins := make([]inspect.Status, 0, len(nodes))
	for _, name := range depgraph.Order(nodes) {
		plugins = append(plugins, r.statusLocked(r.entries[name]))
	}
	return plugins
}

// Plugin returns one plugin.
func (r *Reconciler) Plugin(name string) (inspect.Status, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.findLocked(name)
	if err != nil {
		return inspect.Status{}, err
	}
	return r.statusLocked(e), nil
}

// Describe is Plugin with the fields that have to be read from disk.
func (r *Reconciler) Describe(name string) (inspect.Status, error) {
	s, err := r.Plugin(name)
	if err != nil {
		return s, err
	}
	r.addSetAside(&s)
	s.Written = r.loader.Written(name)
	if len(s.Written) > 0 && s.Dir != "" {
		if folder := loader.Look(s.Dir, r.claimedFolder(name)); folder.Digest != s.Digest {
			s.WouldSetAside = r.loader.WouldSetAside(name, folder)
		}
	}
	if s.Pinned && s.Digest != "" {
		s.NotRestored = r.notRestored(s.Digest, s.Dir)
	}
	for i, past := range s.History {
		s.History[i].NotRestored = r.notRestored(past.Digest, s.Dir)
	}
	return s, nil
}

// claimedFolder returns the last look at a plugin's folder, or nil.
func (r *Reconciler) claimedFolder(name string) *loader.Folder {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[name]; e != nil && e.claim != nil {
		return e.claim.Folder
	}
	return nil
}

func (r *Reconciler) notRestored(digest, dir string) []string {
	defer r.store.Hold(digest)()
	sentences := r.loader.NotRestored(digest, dir)
	for i, sentence := range sentences {
		sentences[i] = r.observer.Redact(sentence)
	}
	return sentences
}

func (r *Reconciler) statusLocked(e *entry) inspect.Status {
	text := func(err error) string {
		if err == nil {
			return ""
		}
		return r.observer.Redact(err.Error())
	}
	s := inspect.Status{
		Name: e.name, State: e.label.state, Reason: r.observer.Redact(e.label.reason),
		Error: text(errors.Join(e.problem(), e.syntaxError())), LastCrash: text(e.lastCrash), Pinned: e.pinned(), Dir: e.dir(),
		Dependencies: map[string]string{}, OptionalDependencies: map[string]string{},
		Events: []string{}, Tools: []string{}, Reads: []string{}, Writes: []string{},
		Counts: r.countsLocked(e), Usage: []inspect.Usage{}, History: r.historyLocked(e), RetryAt: e.nextTry(),
	}
	if m := e.manifest(); m != nil {
		describe(&s, m)
	}
	s.Guard, s.Required = r.standInManifestLocked(e).HasGuard(), slices.Contains(r.settings.Required, e.name)
	s.Refusing = r.refusingLocked(e)
	if rel := e.inForce(); rel != nil {
		s.Digest = rel.digest
	}
	if e.unit != nil {
		describeUse(&s, e.unit.Usage())
	}
	s.Warnings = r.warningsLocked(e, &s)
	if e.running != nil {
		s.PID, s.Confinement = e.running.PID, e.running.Confinement
		if time.Now().Before(e.probationUntil) {
			s.ProbationUntil = e.probationUntil
		}
	}
	if rel := e.incoming(); rel != nil {
		s.Incoming = rel.Version.String()
	}
	if e.move != nil {
		s.Progress = e.move.progress
	}
	if e.claim != nil {
		s.Shadowed = slices.Clone(e.claim.Shadowed)
		if e.code != nil {
			s.Shadowed = append(s.Shadowed, e.claim.Dir)
		}
	}
	return s
}

func describe(s *inspect.Status, m *manifest.Manifest) {
	s.Version, s.Description, s.Category, s.ConfigSchema = m.Version.String(), m.Description, m.Category, m.ConfigSchema
	s.Reads, s.Writes = append(s.Reads, m.Reads...), append(s.Writes, m.Writes...)
	for _, need := range m.Needs {
		if need.Optional {
			s.OptionalDependencies[need.Name] = need.Range.String()
		} else {
			s.Dependencies[need.Name] = need.Range.String()
		}
	}
	for _, event := range m.Events {
		s.Events = append(s.Events, event.Name)
	}
	for _, tool := range m.Tools {
		s.Tools = append(s.Tools, tool.Name)
	}
}

// describeUse lists the tools again, as a plugin may have declared more.
func describeUse(s *inspect.Status, usage []inspect.Usage) {
	s.Usage, s.Tools = usage, s.Tools[:0]
	for _, use := range usage {
		if use.Kind == "tool" {
			s.Tools = append(s.Tools, use.Name)
		}
	}
}

func (r *Reconciler) countsLocked(e *entry) inspect.Counts {
	c := inspect.Counts{Crashes: e.crashCount}
	if e.running != nil {
		c.Running = e.running.unit.RunningCalls()
	}
	for _, old := range e.leaving {
		c.Running += old.unit.RunningCalls()
	}
	return c
}
