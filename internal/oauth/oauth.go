// Package oauth signs the host in to remote MCP servers, and keeps it signed in.
//
// A [Store] keeps one grant for each [Server]. [Store.Login] gets it, with a person's
// consent, and a [Client] spends and renews it. The grant's file is the only truth, and
// changes under a file lock, so all versions of a plugin and all processes agree on it.
// In a fleet, [Store.Share] keeps the files of all hosts the same.
//
// No error holds a token, a code, a secret or the server's URL.
package oauth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// A Server is a remote server of a plugin, with its references replaced.
type Server struct {
	Plugin string
	// Part is the server's name, if it is one of the plugin's parts.
	Part string
	*manifest.MCP
}

// NewServer returns a plugin's server at address. Part is nil unless the plugin is made of parts.
func NewServer(plugin string, part *manifest.Part, address *manifest.MCP) Server {
	if part == nil {
		return Server{plugin, "", address}
	}
	_, name, _ := strings.Cut(part.Path, "/")
	return Server{plugin, name, address}
}

// ServersOf returns the servers of a plugin that are at a URL.
func ServersOf(m *manifest.Manifest, expanded *manifest.Expanded) []Server {
	servers := []Server{NewServer(m.Name, nil, expanded.Server)}
	for i, part := range m.Parts {
		servers = append(servers, NewServer(m.Name, &part, expanded.Parts[i].Server))
	}
	return slices.DeleteFunc(servers, func(s Server) bool { return s.MCP == nil || s.URL == "" })
}

// Configured reports whether the manifest says anything of a sign-in.
func (s Server) Configured() bool { return !reflect.ValueOf(s.OAuth).IsZero() }

// Check says why the server can have no sign-in, or returns nil.
func (s Server) Check() error {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return wire.Errorf(wire.Invalid, `plugin %q sends a key of its own: to sign in, remove "Authorization" from its "headers"`, s.Plugin)
		}
	}
	switch address, err := url.Parse(s.URL); {
	case err != nil || !isPrivateLine(address):
		return wire.Errorf(wire.Invalid, `the "url" of plugin %q must be https for a sign-in, unless the server is on localhost`, s.Plugin)
	case address.User != nil:
		return wire.Errorf(wire.Invalid, `plugin %q sends a password of its own: to sign in, remove it from its "url"`, s.Plugin)
	}
	return nil
}

// address may be called once Check has passed.
func (s Server) address() *url.URL {
	address, _ := url.Parse(s.URL)
	return address
}

// key names all that a grant was given for. An edit of any of it needs another.
func (s Server) key() string {
	o := s.OAuth
	return sum(fmt.Sprintf("%q %q %t %q %q %t", s.URL, o.ClientID, o.ClientCredentials, union(o.Scopes), o.Issuer, o.OmitResource))
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func nonEmpty(lists ...[]string) []string {
	return slices.DeleteFunc(union(lists...), func(text string) bool { return text == "" })
}

// isPrivateLine reports whether nobody on the way can read what is sent to address.
func isPrivateLine(address *url.URL) bool {
	return address.Scheme == "https" || address.Scheme == "http" && IsLoopback(address)
}

// IsLoopback reports whether an address names this machine.
func IsLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost")
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Port() != "" {
			return u.Port()
		}
		return map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// covers reports whether inner is outer, or lies below it.
func covers(outer, inner *url.URL) bool {
	folder := func(u *url.URL) string { return strings.TrimSuffix(path.Clean("/"+u.Path), "/") + "/" }
	return sameOrigin(outer, inner) && strings.HasPrefix(folder(inner), folder(outer))
}

// Needed is the error of a server that takes no request until somebody signs in. It is
// also [wire.Unavailable], and so says nothing against the plugin's version.
type Needed struct {
	// Command is what to run.
	Command string
	cause   *wire.Error
}

func (n *Needed) Error() string { return n.cause.Message }
func (n *Needed) Unwrap() error { return n.cause }

// IsNeeded reports whether a sign-in would mend err.
func IsNeeded(err error) bool { return errors.As(err, new(*Needed)) }

func (s Server) needed(format string, args ...any) error {
	command := "plughost login " + s.Plugin
	return &Needed{command, wire.Errorf(wire.Unavailable, "%s: run `%s`", fmt.Sprintf(format, args...), command)}
}
