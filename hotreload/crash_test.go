package hotreload_test

import (
	"testing"
	"time"
)

func TestCrashesBackOffUntilThePluginHasFailed(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0")
		for _, at := range []time.Duration{100 * ms, 400 * ms, 1300 * ms, 4 * sec} {
			s.crash("a")
			s.wantStatus("a 1.0.0 starting, retry at " + at.String())
			s.call("a/run").want(at, "a 1.0.0")
		}
		s.wantLog("100ms a 1.0.0 starts", "400ms a 1.0.0 starts", "1.3s a 1.0.0 starts", "4s a 1.0.0 starts")

		for _, at := range []time.Duration{12100 * ms, 36400 * ms, 96400 * ms, 156400 * ms} {
			s.crash("a")
			s.call("a/run").want(s.now(), `plugin "a" is failed`)
			s.advanceTo(at)
			s.wantLog(at.String() + " a 1.0.0 starts")
			s.call("a/run").want(at, "a 1.0.0")
		}
		status, err := s.Status("a")
		if s.must(err); status.Counts.Crashes != 8 || status.LastCrash == "" {
			s.t.Errorf("got %d crashes, the last being %q", status.Counts.Crashes, status.LastCrash)
		}
	})
}

func TestAProcessThatLastsAMinuteResetsTheBackoff(t *testing.T) {
	for lasts, wait := range map[time.Duration]time.Duration{time.Minute - ms: 300 * ms, time.Minute: 100 * ms} {
		inFakeTime(t, func(s *timeline) {
			s.given("a 1.0.0")
			s.crash("a")
			s.advanceTo(100*ms + lasts)
			s.crash("a")
			s.call("a/run").want(100*ms+lasts+wait, "a 1.0.0")
		})
	}
}

func TestARestartThatFailsCountsAsACrash(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.given("a 1.0.0")
		s.on("a 1.0.0 start", fails("port in use"))
		s.crash("a")
		s.call("a/run").want(4*sec, `plugin "a" is failed`)
		s.wantStatus("a 1.0.0 failed, retry at 12.1s", "crashed 5 times", "port in use")
		s.advanceTo(100 * sec)
		s.wantLog("100ms a 1.0.0 starts", "400ms a 1.0.0 starts", "1.3s a 1.0.0 starts", "4s a 1.0.0 starts",
			"12.1s a 1.0.0 starts", "36.4s a 1.0.0 starts", "1m36.4s a 1.0.0 starts")
	})
}

func TestAReloadOrAnEditEndsACrashLoop(t *testing.T) {
	for version, mend := range map[string]func(*timeline){
		"a 1.0.0": func(s *timeline) { s.reload("a") },
		"a 2.0.0": func(s *timeline) { s.save("a 2.0.0") },
	} {
		withProbation(t, 0, func(s *timeline) {
			s.given("a 1.0.0")
			s.on("a 1.0.0 start", fails("port in use"))
			s.crash("a")
			s.advanceTo(5 * sec)
			s.on("a 1.0.0 start", nil)
			mend(s)
			s.call("a/run").want(5*sec, version)
			s.crash("a")
			s.call("a/run").want(5100*ms, version)
		})
	}
}

func TestACrashRestartsOnlyThatPluginWithItsLastSavedState(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("store 1.0.0", stateful)
		s.given("user 1.0.0", stateful, `"dependencies": ["store"]`)
		s.call("store/run").want(0, "store 1.0.0")
		s.reload("store")
		s.call("store/run").want(0, "store 1.0.0")
		s.newLog()

		s.crash("store")
		s.call("user/run").want(0, "user 1.0.0")
		s.advanceTo(time.Hour)
		s.wantLog("100ms store 1.0.0 starts", "100ms store 1.0.0 on_load(1)")
	})
}

func TestTheNewVersionTakesOverFromOneThatCrashesInItsDrain(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.on("a 1.0.0 run", takes(time.Minute))
		s.call("a/run")
		s.save("a 2.0.0", stateful)
		waiting := s.call("a/run")
		s.advanceTo(sec)
		s.crash("a")

		waiting.want(sec, "a 2.0.0")
		s.wantStatus("a 2.0.0 active", "the last saved one stands")
	})
}

func TestTheNewVersionGetsTheLastSavedStateIfOnUnloadCrashes(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.call("a/run").want(0, "a 1.0.0")
		s.on("a 1.0.0 on_unload", takes(time.Minute))
		s.save("a 2.0.0", stateful)
		waiting := s.call("a/run")
		s.advanceTo(sec)
		s.crash("a")

		waiting.want(sec, "a 2.0.0")
		s.wantLog("0s a 2.0.0 starts beside 1.0.0", "0s a 1.0.0 on_unload", "1s a 2.0.0 on_load(0)")
		s.wantStatus("a 2.0.0 active", "the last saved one stands")
	})
}
