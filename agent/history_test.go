package agent_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/flaky"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestALongResultIsShortenedAndTheHistoryStays(t *testing.T) {
	t.Parallel()
	ok := modelserver.Say("ok")
	w := newWorld(t, ok, modelserver.Call("kit__read {}"), ok, ok)
	w.add("kit", `"tools": [{"name": "read"}]`, plugin.Plugin{Tools: funcs{"read": handler(returns(strings.Repeat("x", 1_100_000), nil))}})
	for _, input := range []string{"one", "two", "three"} {
		w.run(agent.Request{Input: input, Session: "a"})
	}
	w.equal(w.lastRequest().Contents("user"), []string{"one", "two", "three"})
	if result := w.lastRequest().Contents("tool")[0]; len(result) > 256<<10 || !strings.HasSuffix(result, "xxx\n[shortened]") {
		t.Errorf("the result has %d bytes, and ends with %q", len(result), result[len(result)-20:])
	}
}

func TestAFailedLoadSavesNothing(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	loads := 0
	w.fill("session", func(args M) (any, error) {
		w.note(args["action"].(string))
		if loads++; loads == 2 {
			return nil, plugin.ToolError("the disk is away")
		}
		return nil, nil
	})
	w.hook("rescue", "on_error", returns(nil, plugin.Answer("sorry")))
	w.equal(w.run(agent.Request{Session: "a"}), "sorry")
	w.equal(w.noted(), "load load")
}

func TestACallerWhoHangsUpDoesNotWaitForAnothersSave(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	saving, saved := make(chan struct{}), make(chan struct{})
	w.fill("session", func(args M) (any, error) {
		if args["action"] == "save" {
			close(saving)
			<-saved
		}
		return nil, nil
	})
	var first sync.WaitGroup
	defer first.Wait()
	defer close(saved)
	first.Go(func() { w.run(agent.Request{Session: "a"}) })
	<-saving

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	w.hook("last", "after_run", func(M) (any, error) { time.AfterFunc(10*time.Millisecond, hangUp); return nil, nil })
	_, err := w.agent.Run(ctx, agent.Request{Input: "two", Session: "a"})
	w.equal(err, context.Canceled)
}

func TestAConversationGoesOnAtAnotherHostOrSaysWhyNot(t *testing.T) {
	var values fleet.Memory
	line := &flaky.Line{To: &values}
	first, second := newWorldIn(t, &values, modelserver.Repeat), newWorldIn(t, line, modelserver.Repeat, modelserver.Repeat, modelserver.Repeat, modelserver.Repeat)
	first.run(agent.Request{Input: "one", Session: "a", Caller: "ann"})
	second.run(agent.Request{Input: "two", Session: "a", Caller: "ann"})
	second.equal(second.lastRequest().Contents("user"), []string{"one", "two"})
	second.run(agent.Request{Input: "his", Session: "a", Caller: "bob"})
	second.equal(second.lastRequest().Contents("user"), []string{"his"})

	refused := func(why string) {
		t.Helper()
		if _, err := second.agent.Run(t.Context(), agent.Request{Input: "three", Session: "a"}); !errors.Is(err, host.Unavailable) || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v", err)
		}
	}
	line.Deaf.Store(true)
	refused("may lack its turn")
	line.Down.Store(true)
	refused("did not run")
	second.run(agent.Request{Input: "alone"})
}
