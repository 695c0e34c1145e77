package rig

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/plughost/plughost/internal/pgtest"
)

// Fleet is hosts on one database, behind a balancer.
type Fleet struct {
	Hosts    []*Host // named host1, host2 and so on
	URL      string  // of the balancer, which takes the hosts that are ready in turn
	Token    string  // an admin's, on all hosts
	Database string  // the URL that Add gives a host

	t    testing.TB
	mu   sync.Mutex
	pool []*Host
	turn int
}

// NewFleet makes n hosts on a new database, and starts none yet. They stop with no
// delay. Without PostgreSQL it skips the test.
func NewFleet(t testing.TB, n int) *Fleet {
	t.Helper()
	return NewFleetOn(t, pgtest.URL(t), n)
}

// NewFleetOn is NewFleet on a database of the test's choice.
func NewFleetOn(t testing.TB, database string, n int) *Fleet {
	t.Helper()
	f := &Fleet{Token: rand.Text(), Database: database, t: t}
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog:  log.New(io.Discard, "", 0),
		Transport: balancer{f, &http.Transport{DisableKeepAlives: true}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetXForwarded()
			if r.Out.Body != nil { // as in BehindProxy
				body, _ := io.ReadAll(r.Out.Body)
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
		},
	})
	t.Cleanup(func() {
		balancer.CloseClientConnections()
		balancer.Close()
	})
	f.URL = balancer.URL
	for range n {
		f.Add()
	}
	return f
}

// Add makes one more host, with an empty state folder, and does not start it.
func (f *Fleet) Add() *Host {
	f.t.Helper()
	h := New(f.t)
	h.Env = append(h.Env, "PLUGHOST_DATABASE="+f.Database, "PLUGHOST_TOKEN="+f.Token)
	h.Set("name", fmt.Sprint("host", len(f.Hosts)+1))
	h.Set("admin.shutdown_delay", "0s")
	f.Hosts = append(f.Hosts, h)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pool = append(f.pool, h)
	return h
}

// Start runs the hosts that do not run, and waits until all are ready.
func (f *Fleet) Start() {
	f.t.Helper()
	for _, h := range f.Hosts {
		if h.process == nil {
			h.Launch()
		}
	}
	for _, h := range f.Hosts {
		h.Until("the host is ready", func() bool { return h.Do("GET", "/readyz", nil).Status == http.StatusOK })
	}
}

// Front returns a working folder as on another machine, whose commands and requests go through the balancer.
func (f *Fleet) Front() *Host {
	f.t.Helper()
	front := f.Hosts[0].Afar(f.URL, f.Token)
	front.URL, front.Token = f.URL, f.Token
	return front
}

type balancer struct {
	*Fleet
	transport http.RoundTripper
}

func (b balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	b.mu.Lock()
	first := b.turn % len(b.pool)
	hosts := slices.Concat(b.pool[first:], b.pool[:first])
	b.turn++
	b.mu.Unlock()
	for _, h := range hosts {
		address, _ := h.listening.Load().(string)
		check, err := h.client.Get(address + "/readyz")
		if err != nil {
			continue
		}
		io.Copy(io.Discard, check.Body)
		if check.Body.Close(); check.StatusCode == http.StatusOK {
			target, _ := url.Parse(address)
			r = r.Clone(r.Context())
			r.URL.Scheme, r.URL.Host = target.Scheme, target.Host
			return b.transport.RoundTrip(r)
		}
	}
	return nil, errors.New("no host is ready")
}
