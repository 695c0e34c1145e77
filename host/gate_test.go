package host_test

import (
	"context"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	hooksPing  = `"events": ["ping"]`
	guardsPing = `"events": [{"name": "ping", "guard": true}]`
)

// withState returns a plugin that hands over its state, and takes no time to do it.
func withState(name, fields string) scripted {
	return scripted{name: name, fields: fields, load: &script{}, unload: &script{}, hook: &script{}}
}

func TestCallsWaitForAPluginToStart(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.register(scripted{name: "base", load: &script{Sleep: 3 * sec}})
		s.register(withState("a", `"dependencies": ["base"], `+hooksPing).loading(script{Sleep: 2 * sec}))
		s.wantStatus("a", inspect.Starting, "")
		beforeLoad, event, unknown := s.call("a/run", script{}), s.emit("ping"), s.call("a/other", script{})
		s.advanceTo(4 * sec)
		duringLoad := s.call("a/run", script{})
		s.call("base/run", script{}).want(4*sec, "base 1.0.0")

		beforeLoad.want(5*sec, "a 1.0.0")
		duringLoad.want(5*sec, "a 1.0.0")
		event.wantDone(5 * sec)
		unknown.wantError(5*sec, host.NotFound, "a/other") // on_load could have added it
		s.wantLog("0s base 1.0.0 on_load(0)", "3s a 1.0.0 on_load(0)", "5s a 1.0.0 ping")
	})
}

func TestAnIdlePluginStartsOnItsFirstCall(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.register(withState("a", `"lazy": true`).loading(script{Sleep: sec})).wantDone(0)
		s.given(withState("b", `"lazy": true, `+hooksPing))
		s.advanceTo(time.Hour)
		s.wantLog()

		s.call("a/run", script{}).want(time.Hour+sec, "a 1.0.0")
		s.wantJournal("a", "0s 1.0.0 idle", "1h0m0s 1.0.0 starting", "1h0m1s 1.0.0 active")
		s.wantStatus("b", inspect.Idle, "")
		s.emit("ping").wantDone(time.Hour + sec)
		s.wantLog("1h0m0s a 1.0.0 on_load(0)", "1h0m1s b 1.0.0 on_load(0)", "1h0m1s b 1.0.0 ping")
	})
}

func TestABlockedPluginRefusesAtOnce(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(withState("a", `"dependencies": ["base"], `+hooksPing))
		s.call("a/run", script{}).wantError(0, host.Unavailable, `plugin "a" is blocked`)
		s.emit("ping").wantDone(0)
		s.given(withState("guard", `"dependencies": ["base"], `+guardsPing))
		s.emit("ping").wantError(0, host.Unavailable, `plugin "guard" guards this call, but is blocked`)
		s.wantLog()

		s.given(scripted{name: "base"})
		s.emit("ping").wantDone(0)
		s.wantLog("0s a 1.0.0 ping", "0s guard 1.0.0 ping")
	})
}

func TestWaitingCallsLearnOfAFailedStart(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		failing := script{Sleep: sec, Fail: "no database"}
		s.given(withState("a", `"lazy": true, `+hooksPing).loading(failing))
		s.given(withState("guard", `"lazy": true, "events": [{"name": "pong", "guard": true}]`).loading(failing))
		tool, hooked, guarded := s.call("a/run", script{}), s.emit("ping"), s.emit("pong")

		tool.wantError(sec, host.Unavailable, `plugin "a" is failed`)
		hooked.wantDone(sec)
		guarded.wantError(sec, host.Unavailable, `plugin "guard" guards this call, but is failed`)
		s.wantLog("0s a 1.0.0 on_load(0)", "0s guard 1.0.0 on_load(0)")
	})
}

func TestACallerMayHangUpAtAGate(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", "")
		s.given(a)
		upgrade := s.register(a.v2().loading(script{Sleep: 20 * time.Minute}))
		patient := s.call("a/run", script{})
		s.callFor(sec, "a/run", script{}).wantError(sec, context.DeadlineExceeded, "")

		upgrade.wantDone(20 * time.Minute)
		patient.want(20*time.Minute, "a 2.0.0")
		s.newLog()
		s.register(a).wantDone(20 * time.Minute)
		s.wantLog("20m0s a 2.0.0 on_unload", "20m0s a 1.0.0 on_load(1)") // the other call never ran
	})
}

func TestAWaitingEventSkipsAHookThatTheSuccessorLacks(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(withState("a", hooksPing))
		s.register(withState("a", "").v2().loading(script{Sleep: sec}))
		s.emit("ping").wantDone(sec)
		s.wantLog("0s a 1.0.0 on_unload", "0s a 2.0.0 on_load(0)")
	})
}

func TestWaitingForATurnCountsAgainstNoTimeout(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(scripted{name: "a", timeout: "3s"})
		slow := script{Sleep: 2 * sec}
		first, leaves := s.call("a/serial", slow), s.callFor(sec, "a/serial", slow)
		second, third := s.call("a/serial", slow), s.call("a/serial", slow)
		s.call("a/run", script{}).want(0, "a 1.0.0")

		leaves.wantError(sec, context.DeadlineExceeded, "")
		first.want(2*sec, "a 1.0.0")
		second.want(4*sec, "a 1.0.0")
		third.want(6*sec, "a 1.0.0")
		s.call("a/serial", script{Call: "a/run", With: &script{Call: "a/serial"}}).wantError(6*sec, host.Conflict, "cannot call itself")
	})
}

func TestATurnLastsUntilItsHandlerEnds(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := scripted{name: "a"}
		s.given(a)
		s.callFor(sec, "a/serial", script{Sleep: 3 * sec, IgnoreCancel: true}).wantError(sec, context.DeadlineExceeded, "")
		queued := s.call("a/serial", script{})
		s.register(a.v2()).wantDone(sec)
		queued.want(3*sec, "a 2.0.0")
	})
}

func TestACallAtTheGateDoesNotKeepTheTurn(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", "")
		s.given(a)
		running := s.call("a/run", script{Sleep: sec, Call: "a/serial"})
		s.register(a.v2())
		waiting := s.call("a/serial", script{})

		running.want(sec, "a 1.0.0 > a 1.0.0")
		waiting.want(sec, "a 2.0.0")
	})
}
