package certificate

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// Files are the PEM files of a certificate, with its chain, and of its key. They may be one file.
type Files struct{ Cert, Key string }

// content is what Files hold at one moment, or why they cannot be read.
type content struct {
	Files
	cert, key, failure string
}

func (f Files) read() content {
	c := content{Files: f}
	var err error
	if c.cert, err = readText(f.Cert); err != nil {
		c.failure = "admin.tls.cert: " + err.Error()
	} else if c.key, err = readText(f.Key); err != nil {
		c.failure = "admin.tls.key: " + err.Error()
	}
	return c
}

func readText(path string) (string, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist", path)
	} else if err == nil && !info.Mode().IsRegular() { // a pipe would block
		return "", fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; the host's user must be able to read it", err)
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxFileSize+1), unicode.BOMOverride(transform.Nop)))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s is over the limit of %d MB", path, maxFileSize>>20)
	}
	return string(text), err
}

// parse returns the pair. Its errors never quote the files.
func (c content) parse() (*tls.Certificate, error) {
	switch {
	case c.failure != "":
		return nil, errors.New(c.failure)
	case !strings.Contains(c.cert, "-----BEGIN CERTIFICATE-----") && strings.Contains(c.cert, "PRIVATE KEY-----"):
		return nil, fmt.Errorf("admin.tls.cert: %s holds a key and no certificate; are cert and key swapped?", c.Cert)
	case !strings.Contains(c.cert, "-----BEGIN CERTIFICATE-----"):
		return nil, fmt.Errorf(`admin.tls.cert: %s holds no certificate in PEM form, which starts with "-----BEGIN CERTIFICATE-----"`, c.Cert)
	case isCutShort(c.cert):
		return nil, fmt.Errorf("admin.tls.cert: %s is cut short or damaged; copy it again", c.Cert)
	case !strings.Contains(c.key, "PRIVATE KEY-----") || isCutShort(c.key):
		return nil, fmt.Errorf("admin.tls.key: %s holds no whole private key in PEM form", c.Key)
	case strings.Contains(c.key, "BEGIN ENCRYPTED"), strings.Contains(c.key, "4,ENCRYPTED"):
		return nil, fmt.Errorf("admin.tls.key: %s has a passphrase; write a copy without one: openssl pkey -in %[1]s -out NEW", c.Key)
	}
	pair, err := tls.X509KeyPair([]byte(c.cert), []byte(c.key))
	if err != nil {
		return nil, fmt.Errorf("admin.tls: %s and %s are not a certificate and its key (%s); the host's own certificate comes first in its file",
			c.Cert, c.Key, strings.TrimPrefix(err.Error(), "tls: "))
	}
	return &pair, nil
}

// isCutShort finds a block that crypto/tls would pass over, and so serve half a chain.
func isCutShort(text string) bool {
	blocks := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		blocks++
	}
	return blocks != strings.Count(text, "-----BEGIN")
}

// checkDates says why no client accepts a certificate now.
func checkDates(pair *tls.Certificate) error {
	switch leaf, now := pair.Leaf, time.Now(); {
	case now.After(leaf.NotAfter):
		return fmt.Errorf("expired at %s; renew it", leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("is not valid before %s", leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}
