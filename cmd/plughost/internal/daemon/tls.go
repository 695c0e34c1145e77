package daemon

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/certificate"
	"github.com/plughost/plughost/cmd/plughost/internal/settings"
	"github.com/plughost/plughost/internal/statedir"
)

// loadCertificate returns nil if the settings name none.
func loadCertificate(s settings.TLS) (*certificate.Keeper, error) {
	if !s.On() {
		return nil, nil
	}
	return certificate.Load(s.Files())
}

// secure puts TLS on the listener if there is a certificate, and follows that until ctx
// ends. It tells commands on this machine, through the state folder, what to expect.
func (d *daemon) secure(ctx context.Context, listener net.Listener) (net.Listener, error) {
	stateDir, address := d.host.StateDir(), listener.Addr().(*net.TCPAddr)
	if d.certificate == nil {
		if err := statedir.Certificate.Remove(stateDir); err != nil {
			return nil, err
		}
		return listener, statedir.URL.Write(stateDir, "http://"+dialable(address))
	}
	local, err := certificate.NewLocal()
	if err != nil {
		return nil, err
	}
	if err := statedir.Certificate.Write(stateDir, local.String()); err != nil {
		return nil, err
	}
	if err := statedir.URL.Write(stateDir, publicURL(address, d.certificate.Serving().Leaf)); err != nil {
		return nil, err
	}
	renewed := func(leaf *x509.Certificate) {
		err := statedir.URL.Write(stateDir, publicURL(address, leaf))
		d.log.Logger().Info().Time("expires", leaf.NotAfter).AnErr("url_not_written", err).Msg("certificate renewed")
	}
	failed := func(err error) { d.log.Logger().Error().Err(err).Msg("the certificate needs attention") }
	d.tasks.Go(func() { d.certificate.Run(ctx, renewed, failed) })
	return tls.NewListener(listener, local.ServerConfig(d.certificate)), nil
}

// publicURL returns where a browser reaches the listener, under a name that the certificate has if there is one.
func publicURL(address *net.TCPAddr, leaf *x509.Certificate) string {
	ip, _, _ := net.SplitHostPort(dialable(address))
	names := []string{ip}
	if address.IP.IsUnspecified() || address.IP.IsLoopback() {
		names = append(names, "localhost")
	}
	if !address.IP.IsLoopback() { // or other names would lead to an address at which nobody listens
		machine, _ := os.Hostname()
		names = append(append(names, leaf.DNSNames...), machine)
		for _, ip := range leaf.IPAddresses {
			names = append(names, ip.String())
		}
	}
	covered := slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "*") && leaf.VerifyHostname(name) == nil })
	return "https://" + net.JoinHostPort(names[max(covered, 0)], strconv.Itoa(address.Port))
}
