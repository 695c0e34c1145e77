package hotreload_test

import (
	"context"
	"testing"
	"time"
)

// upgraded has version 2.0.0 of "a" replace 1.0.0 at the start of the test.
func (s *timeline) upgraded(fields ...string) {
	s.t.Helper()
	s.given("a 1.0.0", fields...)
	s.given("a 2.0.0", fields...)
}

// fault has the tool "run" of a version of "a" fail so many times, and then work again.
func (s *timeline) fault(version, message string, times int) {
	s.t.Helper()
	s.on("a "+version+" run", fails(message))
	for range times {
		s.call("a/run").want(s.now(), message)
	}
	s.on("a "+version+" run", nil)
}

func TestACrashRollsBackOnlyWithinTheProbation(t *testing.T) {
	t.Run("within", func(t *testing.T) {
		inFakeTime(t, func(s *timeline) {
			s.upgraded()
			s.advanceTo(time.Minute - ms)
			s.wantStatus("a 2.0.0 active, probation until 1m0s")
			s.crash("a")
			s.call("a/run").want(time.Minute-ms, "a 1.0.0")
			s.wantStatus("a 1.0.0 active, pinned, retry at 1m29.999s", "version 2.0.0 failed its probation")
		})
	})
	t.Run("after", func(t *testing.T) {
		inFakeTime(t, func(s *timeline) {
			s.upgraded()
			s.advanceTo(time.Minute)
			s.wantStatus("a 2.0.0 active")
			s.crash("a")
			s.call("a/run").want(time.Minute+100*ms, "a 2.0.0")
		})
	})
}

func TestTheThirdFaultRollsBack(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded(stateful)
		s.call("a/other").want(0, "a 2.0.0") // the success of another handler is no help
		s.on("a 2.0.0 on_unload", fails("broken too"))
		s.fault("2.0.0", "bug", 2)
		s.advanceTo(10 * sec)
		s.wantStatus("a 2.0.0 active, probation until 1m0s")
		s.fault("2.0.0", "another bug", 1)
		s.wantStatus("a 1.0.0 active, pinned, retry at 5m10s", "faulted three times", "another bug", "broken too")
		s.wantLog("10s a 1.0.0 starts beside 2.0.0", "10s a 2.0.0 on_unload", "10s a 1.0.0 on_load(0)")
	})
}

func TestWhatFaultsDoNotRollBack(t *testing.T) {
	const guard = `"events": [{"name": "ping", "guard": true}]`
	for name, prepare := range map[string]func(*timeline){
		"the handler has succeeded": func(s *timeline) { s.upgraded(); s.call("a/run").want(0, "a 2.0.0") },
		"it succeeded before a reload": func(s *timeline) {
			s.upgraded()
			s.call("a/run").want(0, "a 2.0.0")
			s.reload("a")
		},
		"the probation is over": func(s *timeline) { s.upgraded(); s.advanceTo(time.Minute) },
		"only the config is new": func(s *timeline) {
			s.upgraded()
			s.advanceTo(time.Minute)
			s.saveFile("a", "config.json", `{"size": 1}`)
			s.wantLog("1m0s a 2.0.0 starts beside 2.0.0")
		},
		"the version was restored": func(s *timeline) {
			s.upgraded()
			s.given("a 3.0.0")
			s.do(func(ctx context.Context) error { return s.Rollback(ctx, "a") })
		},
		"the host has restarted": func(s *timeline) { s.upgraded(); s.close(); s.open() },
		"it is the first":        func(s *timeline) { s.given("a 2.0.0") },
		"it is a guard":          func(s *timeline) { s.upgraded(guard) },
		"a guard depends on it":  func(s *timeline) { s.upgraded(); s.given("guard 1.0.0", guard, `"dependencies": ["a"]`) },
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) {
				prepare(s)
				s.fault("2.0.0", "bug", 3)
				s.call("a/run").want(s.now(), "a 2.0.0")
			})
		})
	}
}

func TestAVersionIsProvenAfterAWholeProbation(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0")
		s.advanceTo(time.Minute)
		s.given("a 2.0.0")
		s.advanceTo(2*time.Minute - ms)
		s.given("a 3.0.0")
		status, err := s.Status("a")
		if s.must(err); len(status.History) != 2 || status.History[0].Proven || !status.History[1].Proven {
			s.t.Errorf("got %+v, want only 1.0.0 to be proven", status.History)
		}
	})
}

func TestTheSecondTryComesAfterThirtySecondsOrOneProbation(t *testing.T) {
	for probation, at := range map[time.Duration]time.Duration{time.Minute: 31 * sec, 10 * sec: 11 * sec} {
		withProbation(t, probation, func(s *timeline) {
			s.upgraded()
			s.advanceTo(sec)
			s.fault("2.0.0", "outage", 3)
			s.advanceTo(5 * sec)
			s.call("a/run").want(5*sec, "a 1.0.0")
			s.wantStatus("a 1.0.0 active, pinned, retry at " + at.String())
			s.advanceTo(at)
			s.wantStatus("a 2.0.0 active, probation until " + (at + probation).String())
			s.call("a/run").want(at, "a 2.0.0")
			s.advanceTo(time.Hour)
			s.wantLog("1s a 1.0.0 starts beside 2.0.0", at.String()+" a 2.0.0 starts beside 1.0.0")
		})
	}
}

func TestAVersionThatFailsItsSecondTryStaysPinnedOut(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded()
		s.fault("2.0.0", "bug", 3)
		s.call("a/run").want(0, "a 1.0.0")
		s.advanceTo(10 * time.Minute) // the handler that failed stays on probation
		s.fault("2.0.0", "bug", 3)
		s.call("a/run").want(10*time.Minute, "a 1.0.0")
		s.advanceTo(time.Hour)
		s.fault("1.0.0", "bug", 3) // the case is closed, so this excuses nothing
		s.call("a/run").want(time.Hour, "a 1.0.0")
		s.wantStatus("a 1.0.0 active, pinned")
		s.wantLog("0s a 1.0.0 starts beside 2.0.0", "30s a 2.0.0 starts beside 1.0.0", "10m0s a 1.0.0 starts beside 2.0.0")
	})
}

func TestWithoutACallTheNewerVersionIsTriedOnceAfterFiveMinutes(t *testing.T) {
	for probation, at := range map[time.Duration]time.Duration{time.Minute: 5 * time.Minute, 10 * sec: 100 * sec} {
		withProbation(t, probation, func(s *timeline) {
			s.upgraded()
			s.fault("2.0.0", "bug", 3)
			s.call("a/other").want(0, "a 1.0.0") // another handler shows nothing
			s.advanceTo(at)
			s.fault("2.0.0", "bug", 3)
			s.advanceTo(time.Hour)
			s.wantStatus("a 1.0.0 active, pinned")
			s.wantLog("0s a 1.0.0 starts beside 2.0.0", at.String()+" a 2.0.0 starts beside 1.0.0", at.String()+" a 1.0.0 starts beside 2.0.0")

			s.call("a/run").want(time.Hour, "a 1.0.0") // that try was not the second
			s.wantLog("1h0m0s a 2.0.0 starts beside 1.0.0")
		})
	}
}

func TestTheSameFaultInTheRestoredVersionExcusesOnlyThatFault(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded()
		s.fault("2.0.0", "no route to 10.0.0.1", 3)
		s.advanceTo(sec)
		s.fault("1.0.0", "no route to 10.0.0.2", 2)
		s.wantStatus("a 1.0.0 active, pinned, retry at 5m0s")
		s.fault("1.0.0", "no route to 10.0.0.3", 1)
		s.wantStatus("a 2.0.0 active, probation until 1m1s")

		s.fault("2.0.0", "no route to 10.0.0.4", 5)
		s.wantStatus("a 2.0.0 degraded, probation until 1m1s")
		s.fault("2.0.0", "bug", 3)
		s.wantStatus("a 1.0.0 active, pinned, retry at 5m1s", "bug")
	})
}

func TestAnotherFaultInTheRestoredVersionExcusesNothing(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded()
		s.fault("2.0.0", "bug", 3)
		s.fault("1.0.0", "outage", 3)
		s.advanceTo(time.Hour)
		s.wantLog("0s a 1.0.0 starts beside 2.0.0", "5m0s a 2.0.0 starts beside 1.0.0")
	})
}

func TestTheSameCrashInTheRestoredVersionExcusesTheNewer(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded()
		s.crash("a")
		s.advanceTo(sec)
		s.crash("a")
		s.call("a/run").want(sec, "a 2.0.0")
		s.crash("a")
		s.call("a/run").want(1100*ms, "a 2.0.0")
	})
}

func TestTheRestoredVersionIsWatchedOverARestartOfTheHost(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded()
		s.fault("2.0.0", "outage", 3)
		s.advanceTo(10 * sec)
		s.close()
		s.open()
		s.call("a/run").want(10*sec, "a 1.0.0")
		s.advanceTo(time.Hour)
		s.wantLog("0s a 1.0.0 starts beside 2.0.0", "10s a 1.0.0 starts", "40s a 2.0.0 starts beside 1.0.0")
	})
}

func TestARollbackThatCannotStartIsNotTriedAgain(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.upgraded()
		s.on("a 1.0.0 start", fails("no database"))
		s.fault("2.0.0", "bug", 3)
		s.fault("2.0.0", "bug", 3)
		s.advanceTo(time.Hour)
		s.wantLog("0s a 1.0.0 starts beside 2.0.0")
		s.wantStatus("a 2.0.0 degraded", "cannot be rolled back", "no database")
		s.call("a/run").want(time.Hour, "a 2.0.0")
		s.wantServing("a 2.0.0")
	})
}
