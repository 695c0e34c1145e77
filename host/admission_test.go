package host_test

import (
	"encoding/json"
	"sync"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestTheWaitingRoomIsBounded(t *testing.T) {
	const room = 10_000
	s := start(t)
	entered, leave := make(chan struct{}, room+2), make(chan struct{})
	s.tool("a", `"concurrent": false, "timeout": "5m"`, does(func(object) (any, error) {
		entered <- struct{}{}
		<-leave
		return nil, nil
	}))
	errs := make(chan error, room+2)
	call := func() { _, err := s.call("a/run", nil); errs <- err }
	var callers sync.WaitGroup
	callers.Go(call)
	<-entered
	for range room + 1 {
		callers.Go(call)
	}
	refusal := <-errs
	close(leave)
	wantError(t, refusal, host.Unavailable, "10000 calls waiting")
	callers.Wait()
	for range room + 1 {
		must(t, <-errs)
	}
}

func TestAnEmittedPayloadCannotSlipFromUnderAGuard(t *testing.T) {
	s := start(t)
	s.hook("guard", `"name": "pre_tool_call", "tools": ["fs/*"], "guard": true`, fails(plugin.Deny("no files")))
	_, err := s.Emit(t.Context(), "pre_tool_call", json.RawMessage(`{"tool": "fs/write", "TOOL": "web/get"}`))
	wantError(t, err, host.Denied)

	s.hook("turncoat", `"name": "pre_tool_call"`, gives(object{"tool": "fs/write"}))
	_, err = s.Emit(t.Context(), "pre_tool_call", object{"tool": "web/get"})
	wantError(t, err, host.Denied)
}
