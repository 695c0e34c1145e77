package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/plughost/plughost/loader/internal/transpile"
)

// ErrUnchecked is wrapped by an error that says why code could not be checked. The code may be good.
var ErrUnchecked = errors.New("its syntax was not checked")

func unchecked(reason error) error { return fmt.Errorf("%w: %w", ErrUnchecked, reason) }

// CheckSyntax returns the first syntax error in the entry of the plugin in dir,
// or in a file of dir that it imports. It runs nothing from dir.
func (l *Launcher) CheckSyntax(ctx context.Context, dir, entry string) error {
	check := runtimeOf(entry).checkSyntax
	if check == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, toolTimeout, fmt.Errorf("it took more than %v", toolTimeout))
	defer cancel()
	return check(l, ctx, dir, entry)
}

func (*Launcher) checkScripts(ctx context.Context, dir, entry string) error {
	err := transpile.Check(ctx, dir, entry)
	if _, invalid := errors.AsType[*transpile.SyntaxError](err); err != nil && !invalid {
		return unchecked(err)
	}
	return err
}
