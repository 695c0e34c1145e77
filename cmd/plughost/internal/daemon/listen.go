package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"github.com/plughost/plughost/cmd/plughost/internal/settings"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/server"
)

func listen(address settings.Address) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // such a socket takes no filter, which emptyQueue needs
	listener, err := config.Listen(context.Background(), "tcp", string(address))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use, perhaps by another plughost\n"+
			"stop that program, or choose another address with --listen (port 0 takes any free one)", address)
	}
	return listener, err
}

// dialable returns where a client on this machine reaches a listener.
func dialable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", address.Port)
	}
	return address.String()
}

// issueTokens returns the tokens of the state folder, and the operator's own.
// The operator's is never written to disk, and revokes the folder's admin token.
// A new one replaces that, so that commands on this machine keep working.
func issueTokens(stateDir, own string) (server.Options, error) {
	if own != "" {
		if err := statedir.Token.Remove(stateDir); err != nil {
			return server.Options{}, err
		}
	}
	token, tokenErr := statedir.Token.Secret(stateDir)
	callToken, callErr := statedir.CallToken.Secret(stateDir)
	return server.Options{Tokens: []string{token, own}, CallTokens: []string{callToken}}, errors.Join(tokenErr, callErr)
}

// noteCallers keeps the digests of the callers' tokens in the state folder, and returns them.
func (d *daemon) noteCallers(access server.AccessSettings) (digests []string) {
	for _, c := range access.Callers {
		if c.Token != "" {
			digests = append(digests, statedir.DigestOf(c.Token))
		} else if c.TokenSHA256 != "" {
			digests = append(digests, strings.ToLower(c.TokenSHA256))
		}
	}
	if err := statedir.NoteCallers(d.host.StateDir(), digests); err != nil { // a full disk must not hold up a revocation
		d.log.Logger().Warn().Err(err).Msg("the callers cannot be noted in the state folder")
	}
	return digests
}
