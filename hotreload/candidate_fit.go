package hotreload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/plughost/plughost/depgraph"
)

// fitLocked says why a candidate does not fit the plugins that it needs, or that need it. If
// that is only because it has to switch at one instant with one of them, joint says so.
func (r *Reconciler) fitLocked(e *entry, next *release) (joint string, unfit error) {
	const together = "it has to switch at one instant with %q"
	for _, need := range next.Needs {
		other := r.entries[need.Name]
		switch {
		case need.Optional:
		case other == nil || other.target == nil:
			unfit = cmp.Or(unfit, fmt.Errorf("it needs %q %s, which is %s", need.Name, need.Range, r.whyMissingLocked(need.Name)))
		case r.requiresLocked(other, e.name, map[string]bool{}):
			unfit = cmp.Or(unfit, fmt.Errorf("it needs %q, which needs %q in turn", need.Name, e.name))
		case switchTogether(e.lastGood, next, other.lastGood, other.newest()):
			joint = fmt.Sprintf(together, other.name)
		case !need.Range.Allows(other.target.Version), !need.Range.Allows(other.inForce().Version):
			unfit = cmp.Or(unfit, fmt.Errorf("it needs %q %s, but version %s serves", need.Name, need.Range, other.inForce().Version))
		}
	}
	for _, name := range r.namesLocked(func(other *entry) bool { return other.target != nil && breaks(other.inForce(), e.lastGood, next) }) {
		if other := r.entries[name]; switchTogether(other.lastGood, other.newest(), e.lastGood, next) {
			joint = fmt.Sprintf(together, name)
		} else {
			need, _ := other.inForce().need(e.name)
			unfit = cmp.Or(unfit, fmt.Errorf("%q needs %q %s, which version %s is not", name, e.name, need.Range, next.Version))
		}
	}
	return joint, unfit
}

// requiresLocked reports whether a plugin, as it is to run, cannot do without another.
func (r *Reconciler) requiresLocked(e *entry, name string, seen map[string]bool) bool {
	if e == nil || e.target == nil || seen[e.name] {
		return false
	}
	seen[e.name] = true
	return slices.ContainsFunc(e.target.Needs, func(need depgraph.Need) bool {
		return !need.Optional && (need.Name == name || r.requiresLocked(r.entries[need.Name], name, seen))
	})
}

// candidateRelease may return nil.
func (e *entry) candidateRelease() *release {
	if e.candidate == nil {
		return nil
	}
	return e.candidate.release
}

// newest may return nil.
func (e *entry) newest() *release { return cmp.Or(e.candidateRelease(), e.desired) }

// need returns the release's dependency on a plugin. The release may be nil.
func (rel *release) need(name string) (depgraph.Need, bool) {
	if rel != nil {
		for _, need := range rel.Needs {
			if need.Name == name {
				return need, true
			}
		}
	}
	return depgraph.Need{}, false
}

// breaks reports whether a dependent's range allows one version of a plugin and not the other. Any may be nil.
func breaks(dependent, allowed, forbidden *release) bool {
	if allowed == nil || forbidden == nil {
		return false
	}
	need, needs := dependent.need(allowed.Name)
	return needs && need.Range.Allows(allowed.Version) && !need.Range.Allows(forbidden.Version)
}

// switchTogether reports whether neither a dependent nor its dependency can be upgraded first.
func switchTogether(oldDependent, newDependent, old, next *release) bool {
	return breaks(oldDependent, old, next) && breaks(newDependent, next, old)
}
