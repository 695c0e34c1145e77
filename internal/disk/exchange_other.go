//go:build !linux && !darwin

package disk

import "errors"

// Exchange swaps two paths in one step. Not every file system can.
func Exchange(_, _ string) error { return errors.ErrUnsupported }
