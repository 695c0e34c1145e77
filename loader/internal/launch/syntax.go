package launch

import (
	"context"
	"errors"
	"fmt"
	"path"
	goruntime "runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/loader/internal/transpile"
)

// ErrUnchecked is wrapped by an error that says why code could not be checked. The code may be good.
var ErrUnchecked = errors.New("its syntax was not checked")

func unchecked(reason error) error { return fmt.Errorf("%w: %w", ErrUnchecked, reason) }

// A Source is a plugin's folder, and its entry there.
type Source = transpile.Source

// A syntaxCheck returns what it finds in each of some plugins of one language. It
// takes several, since starting its process costs more than parsing a plugin.
type syntaxCheck func(*Launcher, context.Context, []Source) (found []error, failure error)

const checkedAtOnce = 32

// CheckSyntax returns, for each plugin, the first syntax error in its entry or
// in a file of its folder that the entry imports. It runs nothing from there.
func (l *Launcher) CheckSyntax(ctx context.Context, plugins []Source) map[Source]error {
	byExtension := map[string][]Source{}
	for _, p := range plugins {
		byExtension[path.Ext(p.Entry)] = append(byExtension[path.Ext(p.Entry)], p)
	}
	var (
		checks errgroup.Group
		mu     sync.Mutex
		found  = map[Source]error{}
	)
	checks.SetLimit(goruntime.GOMAXPROCS(0))
	for _, alike := range byExtension {
		for batch := range slices.Chunk(alike, checkedAtOnce) {
			checks.Go(func() error {
				errs := l.checkBatch(ctx, batch)
				mu.Lock()
				defer mu.Unlock()
				for i, err := range errs {
					found[batch[i]] = err
				}
				return nil
			})
		}
	}
	_ = checks.Wait()
	return found
}

func (l *Launcher) checkBatch(ctx context.Context, batch []Source) []error {
	check := runtimeOf(batch[0].Entry).checkSyntax
	if check == nil {
		return nil
	}
	bounded, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("it took more than %v", toolTimeout))
	defer cancel()
	found, failure := check(l, bounded, batch)
	switch {
	case failure == nil:
		return found
	case len(batch) == 1:
		return []error{unchecked(failure)}
	}
	half := len(batch) / 2 // one plugin must not keep the others from being checked
	return append(l.checkBatch(ctx, batch[:half]), l.checkBatch(ctx, batch[half:])...)
}

func (*Launcher) checkScripts(ctx context.Context, plugins []Source) ([]error, error) {
	return transpile.Check(ctx, plugins)
}
