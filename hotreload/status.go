package hotreload

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// Plugins returns every plugin in load order, without the figures of its calls.
func (r *Reconciler) Plugins() []inspect.Status {
	all, _ := r.published.load()
	nodes := make([]depgraph.Node, 0, len(all))
	for name, v := range all {
		node := depgraph.Node{Name: name}
		if v.manifest != nil {
			node = v.manifest.Node()
		}
		nodes = append(nodes, node)
	}
	plugins := make([]inspect.Status, len(nodes))
	for i, name := range depgraph.Order(nodes) {
		plugins[i] = r.status(all, all[name])
		plugins[i].SetAside = r.store.Copies.SetAside(name)
		warnOfSetAside(&plugins[i])
	}
	return plugins
}

// Plugin returns one plugin. It touches no disk.
func (r *Reconciler) Plugin(name string) (inspect.Status, error) {
	all, v, err := r.published.find(name)
	if err != nil {
		return inspect.Status{}, err
	}
	return r.status(all, v), nil
}

// Describe is Plugin with the fields that have to be read from disk.
func (r *Reconciler) Describe(name string) (inspect.Status, error) {
	all, v, err := r.published.find(name)
	if err != nil {
		return inspect.Status{}, err
	}
	s := r.status(all, v)
	var folder *loader.Folder
	if v.claim != nil {
		folder = v.claim.Folder
	}
	r.store.Report(&s, folder)
	r.reportCompanions(&s)
	warnOfSetAside(&s)
	redact := func(sentences []string) {
		for i, sentence := range sentences {
			sentences[i] = r.observer.Redact(sentence)
		}
	}
	redact(s.NotRestored)
	for _, past := range s.History {
		redact(past.NotRestored)
	}
	return s, nil
}

// Ready returns an error until every plugin has settled once and the host has joined its fleet, and while a guard is down.
func (r *Reconciler) Ready() error {
	all, started := r.published.load()
	if r.member.leaving.Load() {
		return wire.Errorf(wire.Unavailable, "the host is about to stop")
	} else if err := r.FleetErr(); !started && len(all) == 0 && err != nil {
		return wire.Errorf(wire.Unavailable, "it has yet to join its fleet: %v", err)
	} else if !started {
		starting := namesOf(all, func(v *view) bool { return !v.hasSettled })
		return wire.Errorf(wire.Unavailable, "still starting: %s", strings.Join(starting, ", "))
	}
	if down := namesOf(all, (*view).guardIsDown); down != nil {
		return r.errorf(wire.Unavailable, down[0], "guard %q is not serving, so the calls that it guards are refused; `plughost show %[1]s` says why", down[0])
	}
	return r.checkJoined(all)
}

func (r *Reconciler) status(all views, v *view) inspect.Status {
	redact := r.observer.Redact
	s := inspect.Status{
		Name: v.name, State: v.state, Reason: redact(v.reason), Error: redact(v.problem), LastCrash: redact(v.lastCrash),
		Progress: v.progress, Deployed: v.isDeployed(), Pinned: v.pinned, Pin: v.pin, RetryAt: v.retryAt, Dir: v.dir,
		Guard: v.hooks.HasGuard(), Required: v.required, Refusing: v.refusing(),
		Dependencies: map[string]string{}, OptionalDependencies: map[string]string{},
		Events: []string{}, Tools: []string{}, Reads: []string{}, Writes: []string{},
		Counts: inspect.Counts{Crashes: v.crashes}, Usage: []inspect.Usage{}, History: all.history(v),
	}
	s.Pin.Reason = redact(s.Pin.Reason)
	for i := range s.History {
		s.History[i].Obstacle = redact(s.History[i].Obstacle)
	}
	if v.manifest != nil {
		describe(&s, v.manifest)
	}
	r.registry.Describe(&s)
	s.Warnings = r.warnings(all, v, s.Tools)
	if v.inForce != nil {
		s.Digest = v.inForce.digest
	}
	if v.running != nil {
		s.PID, s.Confinement = v.running.Instance.PID, v.running.Instance.Confinement
		if time.Now().Before(v.probationUntil) {
			s.ProbationUntil = v.probationUntil
		}
	}
	if v.incoming != nil {
		s.Incoming = v.incoming.Version.String()
	}
	if plan := r.published.rolloutSettings()[v.name]; v.noRollout == "" {
		s.Rollout = inspect.Rollout{Compare: plan.Compare, Canary: slices.Clone(plan.Canary)}
	}
	if v.rollout != nil {
		s.Candidate = v.candidate.describe(v.candidateVersion, v.rollout)
	}
	if v.claim != nil {
		s.Shadowed = slices.Clone(v.claim.Shadowed)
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

// warnings says what is probably not as the plugin's author or operator meant it.
func (r *Reconciler) warnings(all views, v *view, tools []string) (warnings []string) {
	m := v.manifest
	if m == nil || v.target == nil {
		return nil
	}
	if v.probationNote != "" {
		warnings = append(warnings, v.probationNote)
	}
	if v.noRollout != "" {
		warnings = append(warnings, "its new code gets no rollout, and serves at once: "+v.noRollout)
	}
	warnings = append(warnings, m.Floating...)
	if v.running != nil && v.running.Instance.Warning != "" {
		warnings = append(warnings, v.running.Instance.Warning)
	}
	if v.claim != nil && v.claim.Digest == v.target.digest {
		warnings = append(warnings, v.claim.PackageWarnings...)
	}
	if m.Parts != nil && len(m.Parts) == 0 {
		warnings = append(warnings, "it has no skill and no server, so it does nothing")
	}
	if v.state == inspect.Idle && m.Entry != "" && len(m.Tools)+len(m.Events)+len(m.Offers) == 0 {
		warnings = append(warnings, `it is lazy, so models and MCP clients see none of its tools until it has started; name them in its manifest's "tools"`)
	}
	if v.running != nil && len(tools)+len(v.running.Instance.Handlers)+len(m.SharedConfig) == 0 && m.Entry != "" {
		warnings = append(warnings, "it has no tool and no hook; "+howToMakeATool(m.Entry))
	}
	for _, part := range m.LeftOut {
		warnings = append(warnings, r.observer.Redact(part.String()))
	}
	for _, event := range m.Events {
		for _, glob := range event.Tools {
			if event.Guard && !r.mayMatch(all, glob) {
				warnings = append(warnings, fmt.Sprintf("its guard on %q matches no tool, so it guards nothing there", glob))
			}
		}
	}
	for _, tool := range m.Tools {
		if m.MCP != nil && v.running != nil && !slices.Contains(tools, tool.Name) {
			warnings = append(warnings, fmt.Sprintf("its manifest names the tool %q, which the server does not list", tool.Name))
		}
	}
	return slices.Compact(warnings)
}

func howToMakeATool(entry string) string {
	switch path.Ext(entry) {
	case ".py":
		return "put @plughost.tool above a function"
	case ".go":
		return "put a plugin.Typed function in its Tools"
	}
	return "export what tool() returns"
}

// mayMatch reports whether a hook's glob matches a tool or an offer, or
// may once a plugin has started and listed its own.
func (r *Reconciler) mayMatch(all views, glob string) bool {
	hook := manifest.Event{Tools: []string{glob}}
	owner, _, qualified := strings.Cut(glob, "/")
	for name, v := range all {
		if named, _ := path.Match(owner, name); v.claim == nil || qualified && !named {
			continue
		}
		s := inspect.Status{Name: name}
		if r.registry.Describe(&s); v.running == nil || slices.ContainsFunc(s.Usage, func(use inspect.Usage) bool {
			return hook.Matches(name+"/"+use.Name) || use.Kind != "tool" && hook.Matches(name+"/"+use.Kind)
		}) {
			return true
		}
	}
	return false
}

func warnOfSetAside(s *inspect.Status) {
	if s.SetAside != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("its own %s was set aside for another; `plughost show %s` says where it is kept", s.SetAside[0].Path, s.Name))
	}
}
