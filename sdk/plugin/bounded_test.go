package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/protocol"
)

// callInProcess calls f as a host in the same process calls a tool.
func callInProcess(t *testing.T, f Func, timeout time.Duration, in string) (string, error) {
	tool := Plugin{Tools: map[string]Func{"t": f}}.handlers(protocol.Hello{Tools: []string{"t"}})["tool/t"]
	info := &protocol.HandlerInfo{Plugin: "own", Event: "t", Timeout: timeout}
	out, err := tool(t.Context(), protocol.Call{Info: info}, json.RawMessage(in))
	return string(out), err
}

func TestTyped(t *testing.T) {
	half := Typed(func(_ context.Context, _ Call, n int) (*int, error) {
		if n%2 != 0 {
			return nil, nil
		}
		return new(n / 2), nil
	})
	for in, want := range map[string]string{"4": "2", "3": ""} {
		if got, err := callInProcess(t, half, 0, in); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", in, got, err, want)
		}
	}
	_, err := callInProcess(t, half, 0, `"4"`)
	if !errors.Is(err, Code("invalid")) || !strings.Contains(err.Error(), "t cannot read its input") {
		t.Errorf("a string gave %v", err)
	}
}

func TestACallerLeavesAToolThatOverruns(t *testing.T) {
	release := make(chan struct{})
	_, err := callInProcess(t, func(context.Context, Call, json.RawMessage) (json.RawMessage, error) {
		<-release
		return nil, nil
	}, time.Millisecond, "")
	if !errors.Is(err, Code("timeout")) || err.Error() != "t did not finish within 1ms" {
		t.Fatalf("got %v", err)
	}
	close(release)
	if !err.(*protocol.Abandoned).Wait() {
		t.Error("the handler ended, and still counts as stuck")
	}
}
