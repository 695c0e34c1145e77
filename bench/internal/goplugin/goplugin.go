// Package goplugin is the measured hook for hashicorp/go-plugin, over both of
// its transports. Each carries the JSON as plain bytes, and sets no deadline.
package goplugin

import (
	"context"
	"net/rpc"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/plughost/plughost/bench/internal/work"
)

// Name is the name under which a Hook is dispensed.
const Name = "hook"

// Hook is the host's side of the plugin.
type Hook = func(payload []byte) ([]byte, error)

// Handshake is what host and plugin must agree on.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "BENCH", MagicCookieValue: "hook"}
}

// Plugins returns the plugin for one transport.
func Plugins(protocol plugin.Protocol) plugin.PluginSet {
	if protocol == plugin.ProtocolGRPC {
		return plugin.PluginSet{Name: overGRPC{}}
	}
	return plugin.PluginSet{Name: overRPC{}}
}

type overRPC struct{}

func (overRPC) Server(*plugin.MuxBroker) (any, error) { return rpcServer{}, nil }

func (overRPC) Client(_ *plugin.MuxBroker, client *rpc.Client) (any, error) {
	return func(payload []byte) (result []byte, err error) {
		err = client.Call("Plugin.Run", payload, &result)
		return result, err
	}, nil
}

type rpcServer struct{}

func (rpcServer) Run(payload []byte, result *[]byte) (err error) {
	*result, err = work.Do(payload)
	return err
}

type overGRPC struct{ plugin.NetRPCUnsupportedPlugin }

// GRPCServer registers what protoc would generate for one method over bytes.
func (overGRPC) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	run := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var payload wrapperspb.BytesValue
		if err := decode(&payload); err != nil {
			return nil, err
		}
		result, err := work.Do(payload.Value)
		return wrapperspb.Bytes(result), err
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "Hook", Methods: []grpc.MethodDesc{{MethodName: "Run", Handler: run}}}, nil)
	return nil
}

func (overGRPC) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return func(payload []byte) ([]byte, error) {
		var result wrapperspb.BytesValue
		err := conn.Invoke(context.Background(), "/Hook/Run", wrapperspb.Bytes(payload), &result)
		return result.Value, err
	}, nil
}
