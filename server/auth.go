package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// role is a set of things that a request has shown about its sender.
type role uint8

const (
	anyone role = 1 << iota
	local       // it came straight from this machine to a loopback listener
	caller      // it bears a call token
	admin       // it bears an admin token
)

func (r role) has(oneOf role) bool { return r&oneOf != 0 }

// A key is a token's hash, so that comparing takes the same time whatever the
// token's length.
type key struct {
	sum    [sha256.Size]byte
	grants role
}

// An authenticator decides who gets in.
type authenticator struct {
	keys     []key
	passes   *tickets // of browsers that have signed in
	loopback bool
}

func newAuthenticator(opts Options) authenticator {
	a := authenticator{passes: newTickets(passLifetime), loopback: opts.Loopback}
	for grants, tokens := range map[role][]string{admin: opts.Tokens, caller: opts.CallTokens} {
		for _, token := range tokens {
			if token != "" {
				a.keys = append(a.keys, key{sha256.Sum256([]byte(token)), grants})
			}
		}
	}
	return a
}

// checkSite refuses what a page of another site makes a browser send: directly
// (Origin), or by pointing its own name at this machine (Host). Off loopback
// the host cannot know its names, and has no data that is open without a token.
func (a authenticator) checkSite(r *http.Request) error {
	if a.loopback && !namesThisMachine(r.Host) {
		return wire.Errorf(wire.Denied, "the Host %q is not this machine; use 127.0.0.1 or localhost", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if site, err := url.Parse(origin); err != nil || !strings.EqualFold(site.Host, r.Host) {
			return wire.Errorf(wire.Denied, "requests from the Origin %q are refused", origin)
		}
	}
	return nil
}

// admit returns the request's roles, or an error if it is no admin and has
// none of the roles that the route admits.
func (a authenticator) admit(r *http.Request, admits role) (role, error) {
	token := bearerToken(r)
	roles := anyone | a.grantedTo(token)
	if token != "" && roles == anyone && a.passes.valid(token) {
		roles |= admin
	}
	wrongToken := token != "" && roles == anyone
	if a.loopback && namesThisMachine(r.RemoteAddr) && !proxied(r) && !wrongToken {
		roles |= local
	}
	switch {
	case roles.has(admits | admin):
		return roles, nil
	case roles.has(caller):
		return 0, wire.Errorf(wire.Denied, "the call token opens only events, tools, the agent and MCP; this route needs the admin token")
	case wrongToken:
		return 0, wire.Errorf(wire.Unauthorized, "the token is not one of this host's")
	default:
		return 0, wire.Errorf(wire.Unauthorized,
			`this route needs the header "Authorization: Bearer TOKEN"; the token is in the state folder's file "token"`)
	}
}

func (a authenticator) grantedTo(token string) (roles role) {
	sum := sha256.Sum256([]byte(token))
	for _, k := range a.keys {
		if subtle.ConstantTimeCompare(sum[:], k.sum[:]) == 1 {
			roles |= k.grants
		}
	}
	return roles
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func namesThisMachine(hostPort string) bool {
	name := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && ip.IsLoopback()
}

// proxied reports whether a proxy on this machine passed on someone else's request.
func proxied(r *http.Request) bool {
	marks := []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}
	return slices.ContainsFunc(marks, func(header string) bool { return r.Header.Get(header) != "" })
}
