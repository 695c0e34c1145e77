// Package certificate has the certificates of a host that serves TLS: the
// operator's, which it keeps up to date with its files, and one for commands
// on the same machine.
package certificate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// Polling sees every way of replacing a file, also behind links.
	pollInterval = 100 * time.Millisecond
	// A renewal writes one file after the other, so a bad pair is not reported at once.
	gracePolls = 10
)

// A Keeper holds the last good pair of its files. It is safe for concurrent use.
type Keeper struct {
	files   atomic.Pointer[Files]
	serving atomic.Pointer[tls.Certificate]
	problem atomic.Pointer[error]

	// These belong to Run.
	loaded, seen content
	steady       int // the polls for which the files have held seen
}

// Load reads the first pair. One that is out of date is only a Problem, so that the host can start.
func Load(files Files) (*Keeper, error) {
	first := files.read()
	pair, err := first.parse()
	if err != nil {
		return nil, err
	}
	k := &Keeper{loaded: first, seen: first}
	k.files.Store(&files)
	k.serving.Store(pair)
	k.problem.Store(new(error))
	return k, nil
}

// Use has the Keeper follow other files from now on.
func (k *Keeper) Use(files Files) { k.files.Store(&files) }

// Files returns those that the Keeper follows.
func (k *Keeper) Files() Files { return *k.files.Load() }

// Serving returns the pair for a new connection.
func (k *Keeper) Serving() *tls.Certificate { return k.serving.Load() }

// Problem says why the files are not in force, or that the certificate in force is out of date.
func (k *Keeper) Problem() error { return *k.problem.Load() }

// Run follows the files until ctx ends. It tells of each renewal, and of each new Problem.
func (k *Keeper) Run(ctx context.Context, renewed func(*x509.Certificate), failed func(error)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		pair, problem := k.Serving(), k.Problem()
		if k.poll(); k.Serving() != pair {
			renewed(k.Serving().Leaf)
		}
		if now := k.Problem(); now != nil && (problem == nil || now.Error() != problem.Error()) {
			failed(now)
		}
	}
}

func (k *Keeper) poll() {
	if now := k.Files().read(); now != k.seen {
		k.seen, k.steady = now, 0 // it may be half written
		return
	}
	k.steady++
	var problem error
	if k.seen != k.loaded {
		// A refused pair is tried again now and then, since its dates may come to fit.
		if k.steady > 1 && k.steady%gracePolls != 0 {
			return
		}
		if err := k.renew(); err != nil && k.steady < gracePolls {
			return
		} else if err != nil {
			problem = fmt.Errorf("the earlier certificate, good until %s, stays in force: %w", k.Serving().Leaf.NotAfter.Format(time.RFC3339), err)
		}
	}
	if err := checkDates(k.Serving()); err != nil && problem == nil {
		problem = fmt.Errorf("the certificate in %s %w", k.loaded.Cert, err)
	}
	k.problem.Store(&problem)
}

func (k *Keeper) renew() error {
	pair, err := k.seen.parse()
	if err != nil {
		return err
	}
	if err := checkDates(pair); err != nil && checkDates(k.Serving()) == nil {
		return fmt.Errorf("admin.tls.cert: the one in %s %w", k.seen.Cert, err)
	}
	k.loaded = k.seen
	k.serving.Store(pair)
	return nil
}
