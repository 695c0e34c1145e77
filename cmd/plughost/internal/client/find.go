package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/certificate"
	"github.com/plughost/plughost/internal/oauth"
	"github.com/plughost/plughost/internal/statedir"
)

// Find returns a client of the host that uses stateDir. Without a token it takes the one in the file saved.
func Find(stateDir, token string, saved statedir.AccessFile) *Client {
	c := &Client{stateDir: stateDir, token: token, ownToken: token != ""}
	address, addressErr := statedir.Address.Read(stateDir)
	expected, certificateErr := statedir.Certificate.Read(stateDir)
	var tokenErr error
	if token == "" {
		c.token, tokenErr = saved.Read(stateDir)
	}
	var config *tls.Config
	if c.base = (url.URL{Scheme: "http", Host: address}); expected != "" {
		c.base.Scheme = "https"
		config, certificateErr = certificate.ClientConfig(expected)
	}
	c.transport = newTransport(config, false)
	if err := cmp.Or(addressErr, certificateErr, tokenErr); err != nil {
		c.Err = fmt.Errorf("finding the host: %w", err)
	} else if address == "" {
		c.Err = c.noHost()
	} else {
		c.Err = checkTokenText(token)
	}
	return c
}

// ErrNoHost is in the error of a request that found no host on its state folder.
var ErrNoHost = errors.New("no host is running")

func (c *Client) noHost() error {
	advice := `start one with "plughost serve", or name the folder of another with --state, or its URL with --host`
	if other := stateAbove(c.stateDir); other != "" {
		advice = "there seems to be one in a folder above: add --state " + other
	}
	return fmt.Errorf("%w with the state folder %s, or it is shutting down\n%s", ErrNoHost, c.stateDir, advice)
}

// stateAbove looks for a host's state folder in the parent directories, for a user in a plugin's folder.
func stateAbove(stateDir string) string {
	here, err := os.Getwd()
	for err == nil && filepath.IsLocal(stateDir) && here != filepath.Dir(here) {
		here = filepath.Dir(here)
		if address, _ := statedir.Address.Read(filepath.Join(here, stateDir)); address != "" {
			return filepath.Join(here, stateDir)
		}
	}
	return ""
}

// At returns a client of the host at a URL. It reads no state folder.
func At(address, token string) *Client {
	c := &Client{token: token, ownToken: token != ""}
	c.base, c.Err = ParseURL(address)
	config := &tls.Config{}
	if c.Err == nil && c.base.Scheme == "https" {
		config.RootCAs, c.Err = trustedRoots()
	}
	c.Err, c.transport = cmp.Or(c.Err, checkTokenText(token)), newTransport(config, c.base.Scheme == "https")
	return c
}

// ParseURL reads the address of a host. Its errors do not quote that, since it may hold a secret.
func ParseURL(address string) (url.URL, error) {
	address = strings.TrimSpace(address)
	bare := !strings.Contains(address, "://")
	if bare {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return url.URL{}, errors.New("the host must be a URL such as https://plughost.example.com:7420")
	case u.User != nil:
		return url.URL{}, errors.New("the host's URL cannot hold a name or a password; put the token in " + TokenVariable)
	case u.RawQuery != "" || u.Fragment != "":
		return url.URL{}, errors.New(`the host's URL must end before the "?" or "#"`)
	case bare && oauth.IsLoopback(u): // as the state folder has it; any other would carry the token in the clear
		u.Scheme = "http"
	}
	return url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/")}, nil
}

// trustedRoots reads SSL_CERT_FILE, which Go passes over on macOS, and anywhere if it is wrong.
func trustedRoots() (*x509.CertPool, error) {
	file := os.Getenv("SSL_CERT_FILE")
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(text), "\uFEFF"))) {
		return nil, fmt.Errorf("SSL_CERT_FILE: %s holds no certificate in PEM form", file)
	}
	return roots, nil
}

func checkTokenText(token string) error {
	if strings.ContainsAny(token, "\r\n") || strings.HasPrefix(token, "Bearer ") {
		return errors.New(TokenVariable + " must hold the token alone, on one line")
	}
	return nil
}

// DashboardURL returns the link that signs in with a code. The code is in the
// fragment, which a browser puts in no request and no referrer.
func (c *Client) DashboardURL(code string) string {
	var public string
	if !c.Remote() {
		public, _ = statedir.URL.Read(c.stateDir) // without it the address will do
	}
	return cmp.Or(public, c.base.String()) + "/#code=" + url.QueryEscape(code)
}
