package server

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/spent"
)

// role is a set of things that a request has shown about its sender.
type role uint8

const (
	anyone role = 1 << iota
	local       // it came straight from this machine to a loopback listener, and no callers are named
	caller
	viewer
	approver
	admin
)

func (r role) has(oneOf role) bool { return r&oneOf != 0 }

func rolesOf(c *access.Caller) role {
	switch c.Role {
	case access.RoleAdmin:
		return admin | approver | viewer | caller
	case access.RoleApprover:
		return approver | viewer
	case access.RoleViewer:
		return viewer
	}
	return caller
}

// An authenticator decides who gets in.
type authenticator struct {
	callers      *access.Table
	generated    map[access.Digest]string // to the name of its caller
	tickets      *access.Tickets          // of browsers that sign in
	passLifetime time.Duration
	inFleet      bool
	loopback     bool
	redact       func(secrets ...string)
}

// newAuthenticator shares tickets and rates with a fleet until ctx ends.
func newAuthenticator(ctx context.Context, h *host.Host, opts Options, ended *spent.List) authenticator {
	a := authenticator{
		callers: opts.Access.table, generated: map[access.Digest]string{}, passLifetime: cmp.Or(opts.PassLifetime, passLifetime),
		loopback: opts.Loopback, inFleet: opts.Fleet != nil, redact: h.Redact,
	}
	for _, token := range opts.CallTokens {
		a.generated[access.DigestOf(token)] = host.DefaultCaller
	}
	for _, token := range opts.Tokens {
		a.generated[access.DigestOf(token)] = host.AdminCaller
	}
	a.tickets = access.NewTickets(a.holders)
	if a.inFleet {
		a.tickets.Share(ctx, opts.Fleet, ended)
		go a.callers.ShareRates(ctx, opts.Fleet)
	}
	return a
}

// holders returns a caller once for each of its tokens.
func (a authenticator) holders(name string) (holders []access.Holder) {
	c := a.callers.ByName(name)
	if c == nil {
		return nil
	}
	holders = append(holders, access.Holder{Caller: c, Token: c.Identity().Token})
	for token, owner := range a.generated {
		if owner == name {
			holders = append(holders, access.Holder{Caller: c, Token: token})
		}
	}
	return slices.DeleteFunc(holders, func(h access.Holder) bool { return h.Token == access.Digest{} })
}

// checkSite refuses what a page of another site makes a browser send: directly
// (Origin), or by pointing its own name at this machine (Host). Off loopback, and behind
// a proxy, the host cannot know its names, and has no data that is open without a token.
// Under TLS the browser has checked the name against the certificate. Only a program,
// such as HAProxy in its health check, sends no Host.
func (a authenticator) checkSite(r *http.Request) error {
	if _, forwarded := forwardedBy(r); forwarded { // the other host has checked it
		return nil
	}
	if a.loopback && r.TLS == nil && r.Host != "" && !namesThisMachine(r.Host) && !proxied(r) {
		return wire.Errorf(wire.Denied, "the Host %q is not this machine; use 127.0.0.1 or localhost, or have your proxy set X-Forwarded-For", r.Host)
	}
	origin := r.Header.Get("Origin")
	// No page can set Sec-Fetch-Site. Behind a proxy that marks nothing the dashboard's scripts still load, so that it can say what is wrong.
	if origin == "" || r.Header.Get("Sec-Fetch-Site") == "same-origin" && (proxied(r) || r.Header.Get("Sec-Fetch-Dest") == "script") {
		return nil
	}
	if site, err := url.Parse(origin); err != nil || !strings.EqualFold(site.Host, r.Host) {
		return wire.Errorf(wire.Denied, "requests from the Origin %q are refused; if that is your proxy, have it set X-Forwarded-For", origin)
	}
	return nil
}

// identify finds out who sent a request.
func (a authenticator) identify(sent *http.Request) *request {
	r, token := &request{Request: sent, roles: anyone, life: context.Background()}, bearerToken(sent)
	if sender, forwarded := forwardedBy(sent); forwarded {
		r.caller = a.callers.ByIdentity(sender)
	} else {
		r.caller = a.holderOf(token)
	}
	if r.caller != nil {
		r.life = r.caller.Life()
	} else if holder, life, err := a.tickets.Find(sent.Context(), access.Pass, token); holder != nil {
		r.caller, r.life = holder, life
	} else if token != "" {
		r.unchecked = err
		return r
	}
	if r.caller != nil {
		r.roles |= rolesOf(r.caller)
	}
	if a.loopback && !a.callers.HasNamed() && namesThisMachine(sent.RemoteAddr) && !proxied(sent) {
		r.roles |= local
	}
	return r
}

// holderOf returns the caller that has a token, or nil.
func (a authenticator) holderOf(token string) *access.Caller {
	if token == "" {
		return nil
	}
	digest := access.DigestOf(token)
	if named := a.callers.ByToken(digest); named != nil {
		named.NoteToken(func() { a.redact(strings.Clone(token)) })
		return named
	}
	return a.callers.ByName(a.generated[digest])
}

// refusal says why a route that admits some roles is closed to a request.
func (a authenticator) refusal(r *request, admits role) error {
	_, forwarded := forwardedBy(r.Request)
	switch {
	case r.unchecked != nil: // at a 401 the dashboard would drop a pass that may be good
		return wire.Errorf(wire.Unavailable, "this host has not seen the pass, and cannot look it up: %v", r.unchecked)
	case r.caller == nil && forwarded:
		return a.unknown("the token is not one of the host's that waits for this answer")
	case r.caller == nil && bearerToken(r.Request) != "":
		return a.unknown("the token is not one of this host's")
	case r.caller == nil && a.callers.HasNamed():
		return wire.Errorf(wire.Unauthorized, `this route needs the header "Authorization: Bearer TOKEN", with the token of a caller`)
	case r.caller == nil:
		return wire.Errorf(wire.Unauthorized,
			`this route needs the header "Authorization: Bearer TOKEN"; the token is in the state folder's file "token"`)
	case r.caller.Rule().Generated:
		return wire.Errorf(wire.Denied, "the call token opens only events, tools, the agent and MCP; this route needs the admin token")
	}
	needed := "admin"
	switch {
	case admits.has(viewer):
		needed = "viewer, approver or admin"
	case admits.has(approver):
		needed = "approver or admin"
	case admits.has(caller):
		needed = "caller or admin"
	}
	return wire.Errorf(wire.Denied, "%q has the role %s, and this needs the role %s", r.caller.Name, r.caller.Role, needed)
}

// unknown refuses a secret. In a fleet it may be good on another host, by mistake.
func (a authenticator) unknown(refusal string) error {
	if a.inFleet {
		refusal += `; all hosts of a fleet need the same PLUGHOST_TOKEN and "callers", since the generated tokens are each host's own`
	}
	return wire.Errorf(wire.Unauthorized, "%s", refusal)
}

func (s *server) showCaller(w http.ResponseWriter, r *request) error {
	return reply(w, object{"caller": r.caller.Name, "role": r.caller.Role, "self_approve": r.caller.Rule().SelfApprove})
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
