package settings

import (
	"errors"

	"github.com/plughost/plughost/cmd/plughost/internal/certificate"
)

// TLS names the PEM files of the host's certificate and its key.
type TLS struct{ Cert, Key Path }

func (t TLS) On() bool { return t != TLS{} }

func (t TLS) Files() certificate.Files {
	return certificate.Files{Cert: string(t.Cert), Key: string(t.Key)}
}

func (t TLS) check() error {
	switch {
	case t.Cert == "" && t.Key != "":
		return errors.New("admin.tls.cert: is missing; name the file of the key's certificate")
	case t.Key == "" && t.Cert != "":
		return errors.New("admin.tls.key: is missing; name the file of the certificate's private key, which may be the same file")
	}
	return nil
}

func (t TLS) privateFiles() []string {
	if t.Key == "" {
		return nil
	}
	return []string{string(t.Key)}
}
