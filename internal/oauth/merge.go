package oauth

import (
	"maps"
	"time"
)

// signIns is what a fleet knows of one plugin's sign-ins. The maps are by [Server.key].
type signIns struct {
	Grants map[string]grant `json:"grants,omitempty"`
	// Leases name who is spending a grant's refresh token. None expires: see [sharing.lease].
	Leases map[string]string `json:"leases,omitempty"`
	// SignedOut is kept for good, so that no copy brings back an earlier sign-in.
	SignedOut time.Time `json:"signed_out,omitzero"`
}

// with returns what follows from the fleet's sign-ins and one host's copies.
func (s signIns) with(copies map[string]grant) signIns {
	next := signIns{map[string]grant{}, map[string]string{}, s.SignedOut}
	maps.Copy(next.Grants, s.Grants)
	maps.Copy(next.Leases, s.Leases)
	for key, own := range copies {
		if !own.Machine {
			next.set(key, merge(s.Grants[key], s.lessSignedOut(own)))
		}
	}
	return next
}

// set also ends a lease on tokens that are replaced.
func (s *signIns) set(key string, g grant) {
	if old := s.Grants[key]; !g.Changed.Equal(old.Changed) || g.Refresh != old.Refresh {
		delete(s.Leases, key)
	}
	if g.Shared = g.hasTokens(); g.isZero() {
		delete(s.Grants, key)
	} else {
		s.Grants[key] = g
	}
}

func (s signIns) lessSignedOut(g grant) grant {
	if !s.SignedOut.IsZero() && !g.SignedIn.After(s.SignedOut) && (g.hasTokens() || !g.SignedIn.IsZero()) {
		return g.signedOut()
	}
	return g
}

// signIn puts a new grant after all that the fleet has seen, whatever this host's clock says.
func (s *signIns) signIn(key string, g grant) {
	g.SignedIn = after(s.latest())
	g.Changed = g.SignedIn
	s.set(key, g)
}

// signOut reports whether there were any tokens.
func (s *signIns) signOut() (found bool) {
	if len(s.Grants) > 0 {
		s.SignedOut = after(s.latest())
	}
	for key, g := range s.Grants {
		found = found || g.hasTokens()
		s.set(key, g.signedOut())
	}
	return found
}

func (s signIns) latest() time.Time {
	latest := s.SignedOut
	for _, g := range s.Grants {
		if g.Changed.After(latest) {
			latest = g.Changed
		}
	}
	return latest
}

// merge returns the fleet's grant, unless a host's own is newer.
func merge(fleets, own grant) grant {
	if !own.SignedIn.Equal(fleets.SignedIn) {
		// It was made without the fleet. One that the fleet has renewed since is likelier to work.
		if own.hasTokens() && own.SignedIn.After(fleets.SignedIn) && (own.SignedIn.After(fleets.Changed) || !fleets.hasTokens()) {
			return own
		}
		return fleets
	}
	newer := fleets
	if own.Changed.After(fleets.Changed) || fleets.isZero() || own.Changed.Equal(fleets.Changed) && own.hasTokens() && !fleets.hasTokens() {
		newer = own
	}
	if own.Asked != nil || fleets.Asked != nil {
		newer.Asked = own.Asked.with(fleets.Asked)
	}
	return newer
}
