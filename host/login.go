package host

import (
	"context"
	"errors"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/internal/oauth"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

// LoginOptions say how a person signs in to a plugin's remote server.
type LoginOptions struct {
	// Server names one of the servers of an Agent Plugins folder. The default is
	// the first that has asked for a sign-in.
	Server string
	// RedirectURL is where the issuer is to send the browser, unless the manifest says
	// so. It is https, or http on localhost.
	RedirectURL string
	// Visit has the person open address. It returns the whole address, at redirectURL,
	// that the browser is sent to in the end. It is required.
	Visit func(ctx context.Context, address, redirectURL string) (redirectedTo string, err error)
}

// Login signs in to a plugin's remote server, and waits until a plugin that was blocked
// for want of that has had its try at starting. After an error an earlier sign-in stays.
func (h *Host) Login(ctx context.Context, name string, options LoginOptions) error {
	if err := errors.Join(h.checkOpen(), options.check()); err != nil {
		return err
	}
	return h.reconciler.Login(ctx, name, oauth.Login(options))
}

// Logout deletes the tokens of all versions of a plugin. The issuer is not told.
func (h *Host) Logout(ctx context.Context, name string) error { return h.reconciler.Logout(ctx, name) }

// Login is [Host.Login] for a host that does not run. It goes by what the plugin's
// folder holds, starts nothing, and does not keep a host from starting meanwhile.
func Login(ctx context.Context, host Options, name string, options LoginOptions) error {
	if err := options.check(); err != nil {
		return err
	}
	servers, err := hotreload.FindServers(host.Dirs, name)
	if err != nil {
		return err
	}
	if host.StateDir == "" {
		return wire.Errorf(Invalid, "a sign-in needs a StateDir to be kept in")
	}
	// Only a state folder may get tokens, and a new one must be marked as such first.
	if dir, err := statedir.Open(host.StateDir); err == nil {
		_ = dir.Close() // it only unlocks
	} else if !errors.Is(err, statedir.ErrInUse) {
		return err
	}
	return oauth.NewStore(host.StateDir, nil).Login(ctx, name, servers, oauth.Login(options), new(redact.Set))
}

// Logout is [Host.Logout] for a host that does not run. It refuses a fleet's sign-in, which would come back.
func Logout(ctx context.Context, host Options, name string) error {
	signIns := oauth.NewStore(host.StateDir, nil)
	if signIns.IsShared(name) {
		return wire.Errorf(Conflict, "the sign-in of %q is a fleet's, so only a running host can end it: start this one, or name another with --host", name)
	}
	found, err := signIns.Logout(ctx, name)
	if err == nil && !found {
		_, err = hotreload.FindServers(host.Dirs, name) // a mistyped name must not pass for a sign-out
	}
	return err
}

func (o LoginOptions) check() error {
	if o.Visit == nil {
		return wire.Errorf(Invalid, "LoginOptions needs a Visit")
	}
	return nil
}
