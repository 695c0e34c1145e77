//go:build !linux

package daemon

import "net"

func ignoreNewConnections(net.Listener) bool { return false }
