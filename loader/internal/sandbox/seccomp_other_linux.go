//go:build !amd64 && !arm64

package sandbox

import "errors"

func (System) applySeccomp(Access) error { return errors.ErrUnsupported }
