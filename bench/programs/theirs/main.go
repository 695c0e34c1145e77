// Theirs is the measured plugin for hashicorp/go-plugin. Its argument is the transport.
package main

import (
	"os"

	"github.com/hashicorp/go-plugin"

	"github.com/plughost/plughost/bench/internal/goplugin"
)

func main() {
	protocol := plugin.Protocol(os.Args[1])
	config := &plugin.ServeConfig{HandshakeConfig: goplugin.Handshake(), Plugins: goplugin.Plugins(protocol)}
	if protocol == plugin.ProtocolGRPC {
		config.GRPCServer = plugin.DefaultGRPCServer
	}
	plugin.Serve(config)
}
