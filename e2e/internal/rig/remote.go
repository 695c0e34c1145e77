package rig

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Afar returns a working folder as on another machine, whose commands reach the host at a URL.
func (h *Host) Afar(address, token string) *Host {
	h.t.Helper()
	afar := New(h.t)
	afar.Remove("config.yaml")
	afar.Env = append(afar.Env, "PLUGHOST_HOST="+address, "PLUGHOST_TOKEN="+token)
	return afar
}

// BehindProxy is Afar through a proxy that ends TLS, serves the host below a path, and passes no Upgrade.
func (h *Host) BehindProxy(token string) (afar *Host, proxy *httptest.Server) {
	h.t.Helper()
	target, err := url.Parse(h.URL)
	h.must(err)
	proxy = httptest.NewTLSServer(http.StripPrefix("/team", &httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.SetXForwarded()
			if r.Out.Body != nil { // an early answer closes the body, and a proxy that still reads it drops the stream
				body, _ := io.ReadAll(r.Out.Body)
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
			r.Out.Header.Del("Upgrade")
			r.Out.Header.Del("Connection")
		},
	}))
	h.t.Cleanup(proxy.Close)
	afar = h.Afar(proxy.URL+"/team/", token)
	afar.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	afar.Env = append(afar.Env, "SSL_CERT_FILE=ca.pem")
	return afar, proxy
}
