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
	viewer      // it bears the token of a viewer or an approver
	admin       // it bears an admin token
)

func (r role) has(oneOf role) bool { return r&oneOf != 0 }

// A digest stands in for a token or a ticket, so that the time taken to compare it,
// or to look it up, says nothing about the secret or its length.
type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

// An authenticator decides who gets in.
type authenticator struct {
	keys     map[digest]role // what each token grants
	passes   *tickets        // of browsers that have signed in
	loopback bool
}

func newAuthenticator(opts Options) authenticator {
	a := authenticator{keys: map[digest]role{}, passes: newTickets(passLifetime), loopback: opts.Loopback}
	for grants, tokens := range map[role][]string{admin: opts.Tokens, caller: opts.CallTokens} {
		for _, token := range tokens {
			if token != "" {
				a.keys[digestOf(token)] |= grants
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

// admit returns the request's roles, or an error unless one of them is admin or among admits.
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
	sum := digestOf(token)
	for key, grants := range a.keys {
		if subtle.ConstantTimeCompare(sum[:], key[:]) == 1 {
			roles |= grants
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
