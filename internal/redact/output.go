package redact

import (
	"errors"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// OutputMark introduces, at the end of an error, the last lines that a process printed.
const OutputMark = "; its last output:\n"

// WithoutOutput returns err less a process's last output. That is part of the
// plugin's log and may tell of anyone's calls, so it is for admins alone.
func WithoutOutput(err error) error {
	failure, ok := errors.AsType[*wire.Error](err)
	if !ok || !strings.Contains(err.Error(), OutputMark) {
		return err
	}
	cut := *failure
	cut.Message, _, _ = strings.Cut(err.Error(), OutputMark)
	return &cut
}
