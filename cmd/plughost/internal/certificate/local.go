package certificate

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"time"
)

// localName is what commands on the host's machine ask for in their handshake. No machine can have it.
const localName = "plughost.invalid"

// Local is a certificate that a host makes as it starts, and names in its state folder.
// Commands verify the host by it, so the names, the signer and the renewals of
// the operator's certificate do not concern them. Its key is never written.
type Local struct{ pair tls.Certificate }

func NewLocal() (*Local, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{localName}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &Local{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}}, err
}

// String returns the line for the state folder.
func (l *Local) String() string { return base64.StdEncoding.EncodeToString(l.pair.Certificate[0]) }

// ServerConfig shows l to the commands that ask for it, and the Keeper's certificate to everyone else.
func (l *Local) ServerConfig(k *Keeper) *tls.Config {
	return &tls.Config{
		// Not HTTP/2: a large body that waits for room would stall the others on its connection.
		NextProtos: []string{"http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName == localName {
				return &l.pair, nil
			}
			return k.Serving(), nil
		},
	}
}

// ClientConfig trusts only the host whose Local has this line.
func ClientConfig(line string) (*tls.Config, error) {
	der, _ := base64.StdEncoding.DecodeString(line) // what is left of a bad line does not parse
	local, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("the state folder's certificate is damaged, and a restart of the host writes it anew: %w", err)
	}
	config := &tls.Config{ServerName: localName, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(local)
	return config, nil
}
