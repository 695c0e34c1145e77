//go:build !linux

package daemon

import (
	"context"
	"net"
)

// emptyQueue can do nothing on this system.
func emptyQueue(context.Context, net.Listener) {}
