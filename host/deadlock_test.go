package host_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

const needsStore = `"dependencies": ["store"]`

// The first rule: a call that a drain or a lifecycle handler waits for is let into a draining plugin.

func TestADrainLetsInWhatItsOwnCallsWaitFor(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode+", "+needsStore+", "+hooksPing)
		s.given(scripted{name: "store"}, a)
		direct := s.call("a/run", script{Sleep: 500 * ms, Call: "a/run"})
		throughStore := s.call("a/run", script{Call: "store/run", With: &script{Sleep: sec, Emit: "ping"}})
		s.register(a.v2()).wantDone(sec)

		direct.want(500*ms, "a 1.0.0 > a 1.0.0")
		throughStore.want(sec, "a 1.0.0 > store 1.0.0")
		s.wantLog("1s a 1.0.0 ping", "1s a 1.0.0 on_unload", "1s a 2.0.0 on_load(3)")
	})
}

func TestADrainLetsInWhatAnotherDrainWaitsFor(t *testing.T) {
	for _, mode := range []string{"handover", "overlap"} {
		t.Run(mode, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) {
				store, user := withState("store", ""), withState("user", `"reload": "`+mode+`", `+needsStore)
				s.given(store, user, scripted{name: "bystander", fields: needsStore})
				s.call("store/run", script{Sleep: 1500 * ms})
				relay := script{Sleep: sec, Call: "store/run"}
				awaited, notAwaited := s.call("user/run", relay), s.call("bystander/run", relay)
				s.register(user.v2())
				s.register(store.v2())

				awaited.want(sec, "user 1.0.0 > store 1.0.0")
				notAwaited.want(1500*ms, "bystander 1.0.0 > store 2.0.0")
			})
		})
	}
}

func TestNoCallIsLetInOnceAPluginHasDrained(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		store, user := withState("store", ""), withState("user", needsStore)
		store.unload = &script{Sleep: 1500 * ms}
		s.given(store, user)
		awaited := s.call("user/run", script{Sleep: sec, Call: "store/run"})
		s.register(user.v2())
		s.register(store.v2())
		awaited.want(1500*ms, "user 1.0.0 > store 2.0.0")
	})
}

func TestADrainLetsInTheCallsOfLifecycleHandlers(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		store := scripted{name: "store", fields: `"reload": "handover", ` + hooksPing, hook: &script{}}
		user := scripted{name: "user", fields: needsStore, unload: &script{Sleep: sec, Emit: "ping", Call: "store/run"}}
		s.given(store, user)
		s.call("store/run", script{Sleep: 1500 * ms})
		upgrade := s.register(user.v2())
		s.register(store.v2())

		upgrade.wantDone(sec)
		s.wantLog("0s user 1.0.0 on_unload", "1s store 1.0.0 ping", "1s user 1.0.0 got store 1.0.0")
	})
}

// The second rule: a lifecycle handler skips the hooks that may be waiting for it, and waits only so long for the rest.

func TestALifecycleHandlerSkipsItsOwnHooksAndReachesItsOwnTools(t *testing.T) {
	for fields, want := range map[string][]string{
		`"reload": "handover", ` + hooksPing: {"0s a 1.0.0 on_unload", "0s a 1.0.0 got a 1.0.0", "0s a 2.0.0 on_load(2)", "0s a 2.0.0 got a 2.0.0"},
		`"reload": "restart", ` + guardsPing: {"0s a 1.0.0 on_unload", "0s a 1.0.0 got a 1.0.0", "0s a 2.0.0 on_load(2)", "0s a 2.0.0 got a 2.0.0"},
		`"reload": "overlap", ` + hooksPing:  {"0s a 2.0.0 on_load(0)", "0s a 2.0.0 got a 2.0.0", "0s a 1.0.0 on_unload", "0s a 1.0.0 got a 1.0.0"},
	} {
		inFakeTime(t, func(s *timeline) {
			own := &script{Emit: "ping", Call: "a/run"}
			a := scripted{name: "a", fields: fields, load: own, unload: own, hook: &script{}}
			s.given(a)
			s.register(a.v2()).wantDone(0)
			s.wantLog(want...)
		})
	}
}

func TestALifecycleHandlerSkipsTheHookOfAPluginThatIsInOneToo(t *testing.T) {
	pinger := scripted{name: "z", load: &script{Emit: "ping"}}
	slow := script{Sleep: time.Minute}
	t.Run("first load", func(t *testing.T) {
		inFakeTime(t, func(s *timeline) {
			s.register(withState("a", hooksPing).loading(slow))
			s.register(pinger).wantDone(0)
			s.wantLog("0s a 1.0.0 on_load(0)", "0s z 1.0.0 on_load(0)", "0s z 1.0.0 got <nil>")
		})
	})
	t.Run("hand-over", func(t *testing.T) {
		inFakeTime(t, func(s *timeline) {
			a := withState("a", hooksPing)
			a.unload = &slow
			s.given(a)
			s.register(a.v2())
			s.register(pinger).wantDone(0)
			s.wantLog("0s a 1.0.0 on_unload", "0s z 1.0.0 on_load(0)", "0s z 1.0.0 got <nil>")
		})
	})
}

func TestALifecycleHandlerSkipsTheHookOfAPluginThatLoadsAfterIt(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.register(scripted{name: "store", load: &script{Sleep: sec, Emit: "ping"}})
		s.register(withState("a", needsStore+", "+hooksPing)).wantDone(sec)
		s.wantLog("0s store 1.0.0 on_load(0)", "1s store 1.0.0 got <nil>", "1s a 1.0.0 on_load(0)")
	})
}

func TestALifecycleHandlerWaitsForTheHookOfAPluginThatLoadsBeforeIt(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.register(scripted{name: "store", load: &script{Sleep: time.Minute}})
		s.register(withState("user", needsStore+", "+hooksPing))
		s.register(scripted{name: "z", load: &script{Emit: "ping"}}).wantDone(10 * sec)
		s.wantLog("0s store 1.0.0 on_load(0)", "0s z 1.0.0 on_load(0)", "10s z 1.0.0 got unavailable")
	})
}

func TestALifecycleHandlerNeverSkipsTheGuardOfAnother(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.register(withState("guard", guardsPing).loading(script{Sleep: 13 * sec}))
		pinger := scripted{name: "z", load: &script{Emit: "ping"}}
		s.register(pinger).wantDone(10 * sec)
		s.register(pinger.v2()).wantDone(13 * sec)
		s.wantLog("0s guard 1.0.0 on_load(0)", "0s z 1.0.0 on_load(0)", "10s z 1.0.0 got unavailable",
			"10s z 2.0.0 on_load(0)", "13s guard 1.0.0 ping", "13s z 2.0.0 got <nil>")
	})
}

func TestALifecycleHandlerWaitsHalfItsTimeoutAndTenSecondsAtMost(t *testing.T) {
	for _, test := range []struct {
		timeout    string
		storeLoads time.Duration
		want       string
	}{
		{"6s", 3999 * ms, "3.999s user 1.0.0 got store 2.0.0"},
		{"6s", time.Minute, "4s user 1.0.0 got unavailable"},
		{"1h", time.Minute, "11s user 1.0.0 got unavailable"},
	} {
		inFakeTime(t, func(s *timeline) {
			store := scripted{name: "store", fields: `"reload": "handover"`}
			user := scripted{name: "user", timeout: test.timeout, fields: needsStore, unload: &script{Sleep: sec, Call: "store/run"}}
			s.given(store, user)
			s.register(user.v2())
			s.register(store.v2().loading(script{Sleep: test.storeLoads})).wantDone(test.storeLoads)
			s.wantLog("0s user 1.0.0 on_unload", "0s store 2.0.0 on_load(0)", test.want)
			s.call("user/run", script{}).want(test.storeLoads, "user 2.0.0")
		})
	}
}

func TestACallThatOnLoadKeptIsAnOrdinaryOneAfterwards(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		store := withState("store", "")
		s.given(store)
		var kept plugin.Call
		must(s.t, s.Register(s.t.Context(), `{"name": "user", "version": "1.0.0", `+needsStore+`}`, "", plugin.Plugin{
			OnLoad: func(_ context.Context, c plugin.Call, _ json.RawMessage) error { kept = c; return nil },
		}))
		s.call("store/run", script{Sleep: sec})
		s.register(store.v2().loading(script{Sleep: time.Minute}))
		s.begin(func(ctx context.Context) (string, error) {
			return textOf(kept.CallTool(ctx, "store/run", script{}))
		}).want(61*sec, "store 2.0.0")
	})
}
