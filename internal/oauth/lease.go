package oauth

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

const (
	// A call waits for another host's renewal for leaseWait, and looks for it each leaseInterval.
	leaseWait, leaseInterval = 10 * time.Second, 100 * time.Millisecond
	// abandonedAfter is longer than any request to an issuer.
	abandonedAfter = 2 * requestTimeout
)

// A renewal is one client's wish for another token.
type renewal struct {
	server Server
	// settled reports whether a grant meets the wish as it is.
	settled func(grant) bool
	// urgent reports whether a grant's token is of no more use.
	urgent func(grant) bool
}

// A permit says why a grant's refresh token must not be spent, or returns nil.
type permit func(grant) error

// permit makes sure that no other host spends the same refresh token. Call release once the outcome is on the disk.
func (s *Store) permit(ctx context.Context, r renewal) (_ permit, release func()) {
	var leased string
	var failure error
	release = func() {}
	if s.sharing != nil && !r.server.OAuth.ClientCredentials {
		leased, release, failure = s.sharing.lease(ctx, r)
	}
	return func(g grant) error {
		switch {
		case g.Refresh == "", g.Refresh == leased, g.Reusable, s.sharing == nil && !g.Shared:
			return nil
		case s.sharing == nil && r.urgent(g):
			return r.server.needed("the token has run out, and only the hosts of a fleet may renew it")
		case failure != nil:
			return wire.Errorf(wire.Unavailable, "the token cannot be renewed for now: %v", failure)
		}
		return wire.Errorf(wire.Unavailable, "the token cannot be renewed for now: another host is at it")
	}, release
}

// lease returns the refresh token that this host may spend, if any.
//
// A lease does not expire: its holder may have spent the token, and then have lost the database. It is taken
// over only if the access token is of no more use, and the holder has had time to report since any outage here.
func (sh *sharing) lease(ctx context.Context, r renewal) (refresh string, release func(), err error) {
	lease, key := sh.id+" "+rand.Text(), r.server.key()
	sh.mu.Lock()
	sh.spending[lease] = true
	sh.mu.Unlock()
	release = func() {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		delete(sh.spending, lease)
		sh.hurry()
	}
	for began := time.Now(); ; time.Sleep(leaseInterval) {
		var wait bool
		err := sh.agree(ctx, statedir.FileName(r.server.Plugin), func(s *signIns) {
			refresh, wait = "", false
			switch g, other := s.Grants[key], s.Leases[key]; {
			case r.settled(g) || g.Refresh == "":
			case other == "" || r.urgent(g) && sh.isAbandoned(other):
				s.Leases[key], refresh = lease, g.Refresh
			default:
				wait = r.urgent(g)
			}
		})
		if err != nil {
			return "", release, err
		}
		if !wait || time.Since(began) > leaseWait {
			return refresh, release, nil
		}
	}
}

// isSpent reports whether a lease is this host's, and no longer in use.
func (sh *sharing) isSpent(lease string) bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return strings.HasPrefix(lease, sh.id) && !sh.spending[lease]
}

func (sh *sharing) isAbandoned(lease string) bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	since, seen := sh.seen[lease]
	return seen && time.Since(since) > abandonedAfter
}

// noteLeases is given none in an outage.
func (sh *sharing) noteLeases(byFolder map[string]signIns) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	seen := map[string]time.Time{}
	for _, s := range byFolder {
		for _, lease := range s.Leases {
			if seen[lease] = sh.seen[lease]; seen[lease].IsZero() {
				seen[lease] = time.Now()
			}
		}
	}
	sh.seen = seen
}
