// Package source says where the wanted version of a plugin comes from. The plugin
// directories are one Source, and others are the fleet and what a program has registered in code.
package source

import (
	"slices"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/sdk/plugin"
)

// A Source claims plugin names. It is given a function to call, which does not
// block, whenever Changes has something to return. No method is called under a lock.
type Source interface {
	// Changes returns the claims that have changed since it was last called. A name
	// that the source no longer claims maps to nil.
	Changes() map[string]*Claim
	// Refresh looks for a change of one name now, so that the next Changes has it.
	Refresh(name string)
	// Close ends the source's background work. It may be called twice.
	Close()
}

// A Claim is the version that a source wants a plugin to have. It is immutable.
type Claim struct {
	// Folder has the manifest and the config, or the reason why they cannot be read.
	// For a version with files it comes from loader.ReadFolder, which lets them be stored.
	// That happens later, so the files must stay as they are for as long as they are claimed.
	*loader.Folder
	// Code is set, in place of files, for a plugin that runs in this process.
	Code *plugin.Plugin

	// Deployed is set for a plugin of the fleet's. Proposed says that only this host has that record, to prove it.
	Deployed *deployed.Record
	Proposed bool
	// Candidate is the claim of that record's candidate, or nil.
	Candidate *Claim
	// Rejected has the digests of the versions that may not be started.
	Rejected []string

	// EditConfig changes the config where the source keeps it, as loader.EditConfig does.
	// The next Refresh must then give a claim with the new Config. If it is nil, edits are refused.
	EditConfig func(edit func(old []byte) ([]byte, error)) error
	// Invalidate says that the files have changed since the claim, and asks for a
	// new one. It may be nil if they never change.
	Invalidate func()

	Shadowed []string // the other folders that claim the name
	Changing string   // a file that keeps changing
	RootGone error    // set if the plugin is a guard, and its whole plugin directory is gone
	// Guards, if the manifest cannot be loaded, has the guards that it mentions.
	Guards *Guards
	// SyntaxError is checked only for a lazy plugin, in the background, so it comes in a later claim.
	SyntaxError error
}

// Ranked is several sources as one. Of those that claim a name, the first wins.
// Calls of Changes must not overlap.
type Ranked struct {
	sources []Source
	claims  map[string][]*Claim // by name, and then by source
}

// Rank returns sources as one, the strongest first.
func Rank(sources ...Source) *Ranked {
	return &Ranked{sources: sources, claims: map[string][]*Claim{}}
}

func (r *Ranked) Changes() map[string]*Claim {
	changes := map[string]*Claim{}
	for i, source := range r.sources {
		for name, claim := range source.Changes() {
			if r.claims[name] == nil {
				r.claims[name] = make([]*Claim, len(r.sources))
			}
			r.claims[name][i] = claim
			if changes[name] = winner(r.claims[name]); changes[name] == nil {
				delete(r.claims, name)
			}
		}
	}
	return changes
}

// winner returns the first claim, which shadows the folders of the rest.
func winner(claims []*Claim) (first *Claim) {
	for _, claim := range claims {
		switch {
		case claim == nil:
		case first == nil:
			first = claim
		default:
			first = new(*first)
			first.Shadowed = slices.Concat(first.Shadowed, claim.Shadowed, []string{claim.Dir})
		}
	}
	return first
}

func (r *Ranked) Refresh(name string) {
	for _, source := range r.sources {
		source.Refresh(name)
	}
}

func (r *Ranked) Close() {
	for _, source := range r.sources {
		source.Close()
	}
}
