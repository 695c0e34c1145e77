package depgraph

import (
	"cmp"
	"fmt"
)

// MissingError says that a plugin requires one that was not given to [Resolve].
// [errors.As] also finds it in the error of a plugin that is blocked in turn.
type MissingError struct {
	// Need is the dependency that is missing.
	Need Need

	why string
}

// Error names the dependency and its range.
func (e *MissingError) Error() string {
	return fmt.Sprintf("needs %s, which is %s", describe(e.Need), cmp.Or(e.why, "missing, disabled or failed"))
}

// ExplainMissing rewords an error of a [Resolution] whose cause is a
// [MissingError]. It calls why with the name of the missing plugin, for words
// that complete "which is ...", such as "not installed". The result is a copy,
// and err does not change. Any other error, or nil, is returned as it is.
func ExplainMissing(err error, why func(name string) string) error {
	switch err := err.(type) {
	case *MissingError:
		if err != nil && why != nil {
			return &MissingError{Need: err.Need, why: why(err.Need.Name)}
		}
	case *blockedError:
		return &blockedError{err.name, err.origin, ExplainMissing(err.cause, why)}
	}
	return err
}

// blockedError says that a plugin requires one that is blocked. Of a chain of
// those it names the two ends.
type blockedError struct {
	name   string // the plugin that is required
	origin string // the plugin at the far end, to which cause applies
	cause  error
}

func blockedBy(name string, cause error) error {
	if further, ok := cause.(*blockedError); ok {
		return &blockedError{name, further.origin, further.cause}
	}
	return &blockedError{name, name, cause}
}

func (e *blockedError) Unwrap() error { return e.cause }

func (e *blockedError) Error() string {
	if e.name == e.origin {
		return fmt.Sprintf("needs %q, which is blocked: %v", e.name, e.cause)
	}
	return fmt.Sprintf("needs %q, which is blocked by %q: %v", e.name, e.origin, e.cause)
}

func describe(need Need) string {
	if need.Range.constraints == nil {
		return fmt.Sprintf("%q", need.Name)
	}
	return fmt.Sprintf("%q %s", need.Name, need.Range)
}
