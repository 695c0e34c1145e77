package oauth

import (
	"time"

	"golang.org/x/oauth2"

	"github.com/plughost/plughost/internal/disk"
)

// A grant is all that is kept of one server's sign-in. With the zero value there is none.
type grant struct {
	Issuer    string           `json:"issuer,omitempty"`
	TokenURL  string           `json:"token_url,omitempty"`
	Resource  string           `json:"resource,omitempty"`
	Scopes    []string         `json:"scopes,omitempty"` // as asked for
	ClientID  string           `json:"client_id,omitempty"`
	AuthStyle oauth2.AuthStyle `json:"auth_style,omitempty"`
	// Secret is that of a client which the host has registered. Of one from the
	// manifest only SecretSum is kept, by which an edit of it is noticed.
	Secret    string `json:"client_secret,omitempty"`
	SecretSum string `json:"secret_sum,omitempty"`

	Access  string    `json:"access_token,omitempty"`
	Refresh string    `json:"refresh_token,omitempty"`
	RenewAt time.Time `json:"renew_at,omitzero"`
	Expiry  time.Time `json:"expiry,omitzero"`

	// Asked is what the server has asked for since the last sign-in, or nil.
	Asked *challenge `json:"asked,omitempty"`

	// SignedIn tells one sign-in from another, and Changed orders the tokens of one.
	SignedIn time.Time `json:"signed_in,omitzero"`
	Changed  time.Time `json:"changed,omitzero"`
	// Machine says that it is from the client's own credentials, with which each host gets its own.
	Machine bool `json:"machine,omitempty"`
	// Shared says that the hosts of a fleet have the same tokens.
	Shared bool `json:"shared,omitempty"`
	// Reusable says that the issuer did not rotate the refresh token when it was last spent.
	Reusable bool `json:"reusable,omitempty"`
}

func (g *grant) take(token *oauth2.Token, server Server) {
	g.Changed, g.Reusable = after(g.Changed), g.Refresh != "" && g.Refresh == token.RefreshToken
	g.Access, g.Refresh, g.SecretSum = token.AccessToken, token.RefreshToken, sum(server.OAuth.ClientSecret)
	if g.Expiry, g.RenewAt = token.Expiry, (time.Time{}); !g.Expiry.IsZero() {
		g.RenewAt = g.Expiry.Add(-time.Until(g.Expiry) / 5)
	}
}

// end gives up the access token, and all but keep of the refresh token. It counts as
// newer than the tokens that it ends, but not than any that another host has got for them.
func (g *grant) end(keep string) {
	if g.Access != "" || g.Refresh != keep {
		g.Changed = g.Changed.Add(time.Nanosecond)
	}
	g.Access, g.Refresh, g.Asked = "", keep, g.Asked.with(nil)
}

// due reports whether it is time to renew the token. A fleet cannot do that
// without its database, so it renews early enough to outlast most outages.
func (g grant) due() bool {
	if g.Shared && !g.Changed.IsZero() && !g.Expiry.IsZero() && passed(g.Changed.Add(g.Expiry.Sub(g.Changed)/2)) {
		return true
	}
	return passed(g.RenewAt)
}

// signedOut returns what is left after a sign-out: checkIssuer still needs to know where the manifest's secret belongs.
func (g grant) signedOut() grant {
	if g.SecretSum == "" || g.SecretSum == sum("") {
		return grant{}
	}
	return grant{Issuer: g.Issuer, ClientID: g.ClientID, SecretSum: g.SecretSum}
}

func (g grant) hasTokens() bool { return g.Access != "" || g.Refresh != "" }

func (g grant) isZero() bool { return fingerprint(g) == fingerprint(grant{}) }

func (g grant) secrets() []string { return []string{g.Access, g.Refresh, g.Secret} }

func fingerprint(g grant) string {
	text, _ := disk.EncodeJSON(g) // a grant always encodes
	return string(text)
}

func passed(t time.Time) bool { return !t.IsZero() && time.Now().After(t) }

// after returns the present time, or if that is no later than t, the moment after t.
func after(t time.Time) time.Time {
	if now := time.Now().UTC(); now.After(t) {
		return now
	}
	return t.Add(time.Nanosecond)
}
