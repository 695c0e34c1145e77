package host_test

import (
	"context"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
)

// unloadsIn returns a plugin that logs only its on_unload, which takes so long.
func unloadsIn(span time.Duration, name, fields string) scripted {
	return scripted{name: name, fields: fields, unload: &script{Sleep: span}, hook: &script{}}
}

func TestShutdownUnloadsDependentsThenHooksThenGuards(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(unloadsIn(100*ms, "guard", guardsPing), unloadsIn(100*ms, "hook", hooksPing),
			unloadsIn(100*ms, "store", ""), unloadsIn(100*ms, "user", needsStore))
		s.shutDown(time.Hour).wantDone(400 * ms)
		s.wantLog("0s user 1.0.0 on_unload", "100ms store 1.0.0 on_unload", "200ms hook 1.0.0 on_unload", "300ms guard 1.0.0 on_unload")
		s.wantJournal("store", "100ms 1.0.0 stopping draining unloading", "200ms 1.0.0 stopped")
	})
}

func TestShutdownKeepsOnlyWhatARunningCallCanReach(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(unloadsIn(0, "store", ""), unloadsIn(0, "user", needsStore), unloadsIn(0, "hook", hooksPing), unloadsIn(0, "unreached", needsStore))
		running := s.call("user/run", script{Sleep: 400 * ms, Emit: "ping", Call: "store/run"})
		shutdown := s.shutDown(time.Hour)
		s.call("store/run", script{}).wantError(0, host.Unavailable, "shutting down")
		s.emit("ping").wantError(0, host.Unavailable, "shutting down")

		running.want(400*ms, "user 1.0.0 > store 1.0.0")
		shutdown.wantDone(400 * ms)
		s.wantLog("0s unreached 1.0.0 on_unload", "400ms hook 1.0.0 ping",
			"400ms user 1.0.0 on_unload", "400ms store 1.0.0 on_unload", "400ms hook 1.0.0 on_unload")
	})
}

func TestShutdownServesACallThatWaitsAtAGate(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := scripted{name: "a", fields: `"reload": "handover"`}
		s.given(a)
		s.register(a.v2().loading(script{Sleep: 3 * sec}))
		s.register(scripted{name: "b", load: &script{Sleep: 4 * sec}})
		replaced, starting := s.call("a/run", script{}), s.call("b/run", script{})
		s.shutDown(time.Hour).wantDone(4 * sec)
		replaced.want(3*sec, "a 2.0.0")
		starting.want(4*sec, "b 1.0.0")
	})
}

func TestAWaitingShutdownSavesAnIdlePluginAgainOnlyIfItWasCalled(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(withState("store", ""), scripted{name: "user", fields: needsStore})
		// The store is called at 0.7 s, 2.7 s and 20.2 s, and the shutdown waits until 30.1 s.
		for _, at := range []time.Duration{700 * ms, 2700 * ms, 20200 * ms} {
			s.call("user/run", script{Sleep: at, Call: "store/run"})
		}
		s.call("user/run", script{Sleep: 30100 * ms})
		s.shutDown(time.Hour).wantDone(30100 * ms)
		s.wantLog(
			"500ms store 1.0.0 on_unload", "500ms store 1.0.0 on_load(0)",
			"2.5s store 1.0.0 on_unload", "2.5s store 1.0.0 on_load(1)",
			"6.5s store 1.0.0 on_unload", "6.5s store 1.0.0 on_load(2)",
			"20.5s store 1.0.0 on_unload", "20.5s store 1.0.0 on_load(3)",
			"30.1s store 1.0.0 on_unload")
	})
}

func TestAWaitingShutdownLeavesABusyPluginAlone(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(withState("a", ""))
		s.call("a/run", script{Sleep: 10100 * ms})
		s.shutDown(time.Hour).wantDone(10100 * ms)
		s.wantJournal("a", "10.1s 1.0.0 stopping draining unloading stopped")
	})
}

func TestAtShutdownOnUnloadDoesNotWaitForAPluginToStart(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(scripted{name: "a", unload: &script{Sleep: sec, Emit: "ping"}})
		s.register(scripted{name: "guard", fields: guardsPing, hook: &script{}, load: &script{Sleep: time.Minute}})
		s.shutDown(time.Hour).wantDone(time.Minute)
		s.wantLog("0s guard 1.0.0 on_load(0)", "0s a 1.0.0 on_unload", "1s a 1.0.0 got unavailable")
	})
}

func TestAForcedShutdownCancelsCallsAndStillUnloads(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(unloadsIn(sec, "a", ""))
		running := s.call("a/run", script{Sleep: time.Minute})
		shutdown := s.shutDown(10 * sec)
		running.wantError(10*sec, host.Unavailable, "by force")
		shutdown.wantError(11*sec, context.DeadlineExceeded, "ended by force: a")
		s.wantLog("10s a 1.0.0 on_unload")
	})
}

func TestAForcedShutdownKeepsItsOrderForOneSecondAndEndsAfterFive(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(unloadsIn(0, "store", ""), unloadsIn(time.Minute, "user", needsStore))
		s.shutDown(10*sec).wantError(15*sec, context.DeadlineExceeded, "ended by force: user")
		s.wantLog("0s user 1.0.0 on_unload", "11s store 1.0.0 on_unload")
	})
}
