package hotreload_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

func TestWhenEachModeStartsTheNewProcess(t *testing.T) {
	for mode, test := range map[string]struct {
		answerAt time.Duration // of a call that arrives at 1.5 s
		log      []string
	}{
		"overlap":  {1500 * ms, []string{"0s a 2.0.0 starts beside 1.0.0", "1s a 2.0.0 on_load(0)", "1.8s a 1.0.0 on_unload"}},
		"handover": {1800 * ms, []string{"0s a 2.0.0 starts beside 1.0.0", "1.8s a 1.0.0 on_unload", "1.8s a 2.0.0 on_load(1)"}},
		"restart":  {2800 * ms, []string{"1.8s a 1.0.0 on_unload", "1.8s a 2.0.0 starts", "2.8s a 2.0.0 on_load(1)"}},
	} {
		t.Run(mode, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) {
				s.given("a 1.0.0", stateful)
				s.on("a 1.0.0 run", takes(1800*ms))
				s.on("a 2.0.0 start", takes(sec))
				running := s.call("a/run")
				s.save("a 2.0.0", stateful, `"reload": "`+mode+`"`)
				s.advanceTo(1500 * ms)
				s.call("a/run").want(test.answerAt, "a 2.0.0")
				running.want(1800*ms, "a 1.0.0")
				s.wantLog(test.log...)
				if oldest := s.running("a"); oldest.Version != "2.0.0" {
					s.t.Errorf("the process of %s still runs", oldest.Version)
				}
			})
		})
	}
}

func TestAFailedRestartBringsTheOldVersionBackInANewProcess(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		const restart = `"reload": "restart"`
		s.given("a 1.0.0", stateful, restart)
		s.call("a/run").want(0, "a 1.0.0")
		s.on("a 2.0.0 on_load", fails("bad state"))
		s.on("a 1.0.0 start", takes(sec))
		s.save("a 2.0.0", stateful, restart)
		s.call("a/run").want(sec, "a 1.0.0")
		s.wantLog("0s a 1.0.0 on_unload", "0s a 2.0.0 starts", "0s a 2.0.0 on_load(1)", "0s a 1.0.0 starts", "1s a 1.0.0 on_load(1)")
		s.wantStatus("a 1.0.0 active, retry at 16s", "bad state")
	})
}

func TestAForcedReloadEndsTheOldProcessFirst(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0")
		s.do(func(ctx context.Context) error { return s.Reload(ctx, "a", true) })
		s.wantLog("0s a 1.0.0 starts")
	})
}

func TestARestoredVersionThatRefusesTheNewerStateGetsItsOwn(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.call("a/run").want(0, "a 1.0.0")
		s.given("a 2.0.0", stateful)
		s.call("a/run").want(0, "a 2.0.0")
		s.on("a 1.0.0 on_load", func(context.Context, plugin.Call) error {
			s.on("a 1.0.0 on_load", nil)
			return errors.New("unknown format")
		})
		s.do(func(ctx context.Context) error { return s.Rollback(ctx, "a") })
		s.wantLog("0s a 1.0.0 starts beside 2.0.0", "0s a 2.0.0 on_unload", "0s a 1.0.0 on_load(2)", "0s a 1.0.0 on_load(1)")
	})
}

func TestDisablingWaitsForRunningCallsAndLetsInWhatTheyCall(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.on("a 1.0.0 run", s.calls(time.Minute, "a/other"))
		running := s.call("a/run")
		s.do(func(ctx context.Context) error { return s.SetEnabled(ctx, "a", false) })
		running.want(time.Minute, "a 1.0.0")
		s.wantLog("1m0s a/other: a 1.0.0", "1m0s a 1.0.0 on_unload")
		s.call("a/run").want(time.Minute, "disabled")
	})
}

func TestABackgroundEventSkipsItsOwnHookOnlyDuringALifecycleHandler(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		const hook = `"events": ["ping"]`
		s.given("a 1.0.0", stateful, hook)
		s.given("b 1.0.0")
		own, other := s.running("a"), s.running("b")
		s.do(func(ctx context.Context) error { return own.Emit(ctx, "ping") })
		s.wantLog("0s a 1.0.0 ping")

		s.on("a 1.0.0 on_unload", takes(sec))
		s.save("a 2.0.0", stateful, hook)
		s.do(func(ctx context.Context) error { return own.Emit(ctx, "ping") }) // on_unload may be joining this thread
		s.logf("its own event returns")
		s.do(func(ctx context.Context) error { return other.Emit(ctx, "ping") })
		s.wantLog("0s a 2.0.0 starts beside 1.0.0", "0s a 1.0.0 on_unload", "0s its own event returns", "1s a 2.0.0 on_load(0)", "1s a 2.0.0 ping")
	})
}

// calls is a script that sleeps, calls a tool, and logs what came of that.
func (s *timeline) calls(after time.Duration, tool string) script {
	return func(ctx context.Context, c plugin.Call) error {
		time.Sleep(after)
		s.logf("%s: %s", tool, outcomeOf(c.CallTool(ctx, tool, struct{}{})))
		return nil
	}
}

func TestForceDoesNotOutlastItsCommand(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.on("a 2.0.0 start", fails("broken"))
		s.on("a 1.0.0 on_load", takes(sec))
		s.save("a 2.0.0", stateful, `"reload": "restart"`)
		s.advanceTo(500 * ms) // the old version is being started again
		s.do(func(ctx context.Context) error { return s.ForceRollback(ctx, "a") })

		s.on("a 1.0.0 run", takes(10*sec))
		began, running := s.now(), s.call("a/run")
		s.do(func(ctx context.Context) error { return s.SetEnabled(ctx, "a", false) })
		running.want(began+10*sec, "a 1.0.0")
	})
}

func TestACrashIsNotBlamedOnAnEarlierHandOver(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded(stateful)
		s.on("a 2.0.0 on_unload", fails("no state"))
		s.on("a 1.0.0 on_load", fails("no start"))
		s.fault("2.0.0", "bug", 3)
		s.advanceTo(time.Hour)
		s.crash("a")
		if status, _ := s.Status("a"); status.Error == "" || status.Error != status.LastCrash {
			s.t.Errorf("the error is %q, but the crash was %q", status.Error, status.LastCrash)
		}
	})
}

func TestACheckpointThatFailedWaitsForAnotherCall(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.call("a/run").want(0, "a 1.0.0")
		s.on("a 1.0.0 on_unload", fails("busy"))
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		s.HoldUpShutdown(ctx, "a/run")
		s.wantLog("500ms a 1.0.0 on_unload")
	})
}
