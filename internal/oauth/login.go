package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

// Login says how a person is to be asked. Package host describes its fields.
type Login struct {
	Server, RedirectURL string
	Visit               func(ctx context.Context, address, redirectURL string) (redirectedTo string, err error)
}

// Login signs in to one of a plugin's servers, and saves the grant. The servers are those of
// all versions that may run, the newest first. A failure leaves an earlier grant as it is.
func (s *Store) Login(ctx context.Context, plugin string, servers []Server, login Login, secrets *redact.Set) error {
	if s.sharing != nil { // also so that nobody signs in for nothing
		if err := s.sharing.agree(ctx, statedir.FileName(plugin), func(*signIns) {}); err != nil {
			return err
		}
	}
	server, before, err := s.choose(plugin, servers, login.Server)
	if err != nil {
		return err
	}
	login.RedirectURL = cmp.Or(server.OAuth.RedirectURL, login.RedirectURL)
	if redirect, err := url.Parse(login.RedirectURL); err != nil || !isPrivateLine(redirect) {
		return wire.Errorf(wire.Invalid, "the redirect URL must be https, or http on localhost")
	}
	asked, err := probe(ctx, server)
	if err != nil {
		return err
	}
	f, err := s.beginFlow(ctx, server, before, before.Asked.with(asked))
	if err != nil && asked == nil && before.Asked == nil && !server.Configured() && errors.Is(err, wire.Invalid) {
		return wire.Errorf(wire.Invalid, "the server of plugin %q asks for no sign-in", plugin)
	} else if err != nil {
		return err
	}
	granted, err := f.askPerson(ctx, login)
	if err != nil {
		return err
	}
	hide(secrets, server, granted)
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout)
	defer cancel()
	if s.sharing != nil {
		return s.sharing.agree(saving, statedir.FileName(plugin), func(all *signIns) { all.signIn(server.key(), granted) })
	}
	granted.SignedIn = granted.Changed
	if _, err := s.update(saving, server, func(g *grant) error { *g = granted; return nil }); err != nil {
		return err
	}
	s.eachClient(func(c *Client) {
		if c.file == s.file(server) {
			c.changed()
		}
	})
	return nil
}

// choose returns the first server that has asked for a sign-in, or else the only one.
func (s *Store) choose(plugin string, servers []Server, part string) (none Server, _ grant, _ error) {
	var parts []string
	for _, server := range servers {
		parts = nonEmpty(parts, []string{server.Part})
	}
	servers = slices.DeleteFunc(slices.Clone(servers), func(server Server) bool { return part != "" && server.Part != part })
	asking := slices.IndexFunc(servers, func(server Server) bool {
		g, _ := read(s.file(server)) // a failure is reported below
		return g.Asked != nil && !server.OAuth.ClientCredentials
	})
	switch {
	case len(servers) == 0 && len(parts) > 0:
		return none, grant{}, wire.Errorf(wire.Invalid, "plugin %q has no server %q at a URL, only %q", plugin, shorten(part), parts)
	case len(servers) == 0 && part != "":
		return none, grant{}, wire.Errorf(wire.Invalid, "plugin %q has no servers with names; leave the server out", plugin)
	case len(servers) == 0:
		return none, grant{}, wire.Errorf(wire.Invalid, `plugin %q has no server at a "url", so there is nothing to sign in to`, plugin)
	case asking < 0 && part == "" && len(parts) > 1:
		return none, grant{}, wire.Errorf(wire.Invalid, "plugin %q has the servers %q: name one with --server", plugin, parts)
	}
	server := servers[max(asking, 0)]
	if server.OAuth.ClientCredentials {
		return none, grant{}, wire.Errorf(wire.Invalid, `plugin %q needs no sign-in: it gets its tokens with "client_credentials"`, plugin)
	}
	before, err := read(s.file(server))
	return server, before, cmp.Or(server.Check(), err)
}

// offlineAccess is the scope for which an OpenID issuer gives a refresh token.
const offlineAccess = "offline_access"

// askPerson runs the authorization code flow.
func (f *flow) askPerson(ctx context.Context, login Login) (grant, error) {
	issuer := f.found.issuer
	if f.server.OAuth.ClientID == "" && issuer.RegistrationEndpoint == "" {
		return grant{}, wire.Errorf(wire.Invalid, `the issuer %q registers no clients by itself: register one there, and set "client_id" in "oauth"`, shorten(issuer.Issuer))
	}
	if slices.Contains(issuer.ScopesSupported, offlineAccess) {
		f.scopes = union(f.scopes, []string{offlineAccess})
	}
	if f.server.OAuth.OmitResource && len(issuer.CodeChallengeMethodsSupported) == 0 {
		issuer.CodeChallengeMethodsSupported = []string{"S256"} // Entra has PKCE, and does not say so
	}
	var client *oauth2.Config
	var visitErr error
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: f.credentials(), DynamicClientRegistrationConfig: f.registration(login.RedirectURL),
		RedirectURL: login.RedirectURL, AcceptUnadvertisedIss: true, Client: f.client(),
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (result *auth.AuthorizationResult, _ error) {
			result, visitErr = f.visit(ctx, login, args.URL)
			return result, visitErr
		},
		NewTokenSource: func(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			client = config
			return oauth2.StaticTokenSource(token), nil
		},
	})
	if err != nil {
		return grant{}, wire.Errorf(wire.Invalid, "%s", f.explain(err))
	}
	token, err := f.run(ctx, handler)
	if err != nil {
		return grant{}, cmp.Or(visitErr, error(wire.Errorf(wire.Unavailable, "the sign-in failed: %s", f.explain(err))))
	}
	g := f.grant(token)
	if g.ClientID, g.AuthStyle = client.ClientID, f.authStyle; f.server.OAuth.ClientID == "" {
		g.Secret = client.ClientSecret
	}
	return g, nil
}

// registration describes the host as a client: one without a secret, if the issuer has those.
func (f *flow) registration(redirectURL string) *auth.DynamicClientRegistrationConfig {
	issuer := f.found.issuer
	client := &oauthex.ClientRegistrationMetadata{
		ClientName: "plughost", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
	for _, method := range []string{"client_secret_basic", "client_secret_post", "none"} {
		if slices.Contains(issuer.TokenEndpointAuthMethodsSupported, method) {
			client.TokenEndpointAuthMethod = method
		}
	}
	// Some issuers allow a client only the scopes that it has registered. Others refuse one that they do not list.
	if len(issuer.ScopesSupported) == 0 || len(union(f.scopes, issuer.ScopesSupported)) == len(union(issuer.ScopesSupported)) {
		client.Scope = strings.Join(f.scopes, " ")
	}
	return &auth.DynamicClientRegistrationConfig{Metadata: client}
}

// visit has the person open the issuer's page, and reads the redirect that ends the visit.
func (f *flow) visit(ctx context.Context, login Login, page string) (*auth.AuthorizationResult, error) {
	address, err := url.Parse(page)
	if err != nil || !isPrivateLine(address) {
		return nil, wire.Errorf(wire.Unavailable, "the issuer has no https page to sign in at")
	}
	asked := address.Query()
	if asked.Set("resource", f.resource); f.server.OAuth.OmitResource {
		asked.Del("resource")
	} else if slices.Contains(f.scopes, offlineAccess) {
		// OpenID ignores that scope without this. Entra does not, and would ask for an administrator.
		asked.Set("prompt", "consent")
	}
	address.RawQuery = asked.Encode()
	redirectedTo, err := login.Visit(ctx, address.String(), login.RedirectURL)
	if err != nil {
		return nil, err
	}
	got, err := ReadRedirect(address.String(), redirectedTo)
	switch issuer := f.found.issuer; {
	case err != nil:
		return nil, wire.Errorf(wire.Invalid, "%v", err)
	case got.Get("iss") != issuer.Issuer && (got.Has("iss") || issuer.AuthorizationResponseIssParameterSupported):
		return nil, wire.Errorf(wire.Invalid, "the redirect does not come from the issuer %q", shorten(issuer.Issuer))
	case got.Has("error"):
		return nil, wire.Errorf(wire.Denied, "%s", shorten(answers(got.Get("error"), got.Get("error_description"))))
	}
	return &auth.AuthorizationResult{Code: got.Get("code"), State: got.Get("state"), Iss: got.Get("iss")}, nil
}

// ReadRedirect returns the query of the address that a browser was sent to, if that ends the visit of page.
func ReadRedirect(page, redirectedTo string) (url.Values, error) {
	query := func(text string) url.Values {
		address, err := url.Parse(strings.TrimSpace(text))
		if err != nil {
			return nil
		}
		return address.Query()
	}
	switch got := query(redirectedTo); {
	case got.Get("code") == "" && !got.Has("error"):
		return nil, errors.New(`that is not the address that the browser was sent to, which has "code=" in it`)
	case got.Get("state") != query(page).Get("state"):
		return nil, errors.New("that address belongs to another sign-in")
	default:
		return got, nil
	}
}
