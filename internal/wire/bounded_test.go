package wire

import (
	"context"
	"encoding/json"
	"testing"
	"time"
)

func callInProcess(t *testing.T, f Func, timeout time.Duration, link *task, in string) reply {
	site := &Site{Plugin: "own", Event: "t", Timeout: timeout}
	value, err := f(t.Context(), NewCall(site, link, nil), json.RawMessage(in))
	return reply{value, err}
}

func TestTyped(t *testing.T) {
	half := Typed(func(_ context.Context, _ Call, n int) (*int, error) {
		if n%2 != 0 {
			return nil, nil
		}
		return new(n / 2), nil
	})
	callInProcess(t, half, 0, &task{}, "4").is(t, "2")
	callInProcess(t, half, 0, &task{}, "3").is(t, "")
	callInProcess(t, half, 0, &task{}, `"4"`).fails(t, Invalid, "t cannot read its input")
}

func TestBoundedLeavesAHandlerThatOverruns(t *testing.T) {
	release := make(chan struct{})
	r := callInProcess(t, Bounded(func(context.Context, Call, json.RawMessage) (json.RawMessage, error) {
		<-release
		return nil, nil
	}), time.Millisecond, &task{}, "")
	r.fails(t, Timeout, "t did not finish within 1ms")
	close(release)
	if !r.err.(*Abandoned).Wait() {
		t.Error("the handler ended, and still counts as stuck")
	}
}
