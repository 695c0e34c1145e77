package hotreload_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

func TestAFailedStartIsRetriedAtDoublingIntervalsUpToAMinute(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.on("a 1.0.0 start", fails("no database"))
		s.save("a 1.0.0")
		s.save("user 1.0.0", `"dependencies": ["a"]`)
		s.wantLog("0s a 1.0.0 starts")
		for _, at := range []time.Duration{2 * sec, 6 * sec, 14 * sec, 30 * sec, 62 * sec, 122 * sec, 182 * sec} {
			s.wantStatus("a 1.0.0 failed, retry at "+at.String(), "no database")
			s.advanceTo(at)
			s.wantLog(at.String() + " a 1.0.0 starts")
		}
		s.on("a 1.0.0 start", nil)
		s.advanceTo(time.Hour)
		s.wantLog("4m2s a 1.0.0 starts", "4m2s user 1.0.0 starts")
		s.wantServing("a 1.0.0")
	})
}

func TestNobodyWaitsForARetry(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.on("a 1.0.0 on_load", fails("no database"))
		s.save("a 1.0.0", stateful)
		s.on("a 1.0.0 on_load", takes(10*sec))
		s.advanceTo(3 * sec)
		s.call("a/run").want(3*sec, `plugin "a" is failed`)
		s.given("user 1.0.0", `"optional_dependencies": ["a"]`)

		s.advanceTo(12 * sec)
		s.call("a/run").want(12*sec, "a 1.0.0")
	})
}

func TestAnEditDoesNotWaitForARetry(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.on("a 1.0.0 on_load", fails("no database"))
		s.save("a 1.0.0", stateful)
		s.on("a 1.0.0 on_load", takes(time.Minute))
		s.advanceTo(3 * sec)
		s.save("a 2.0.0")
		s.call("a/run").want(3*sec, "a 2.0.0")
	})
}

func TestAnEditOrAReloadTriesAtOnceAndResetsTheInterval(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.on("a 1.0.0 start", fails("no database"))
		s.on("a 2.0.0 start", fails("no cache"))
		s.save("a 1.0.0")
		s.advanceTo(20 * sec)
		s.save("a 2.0.0")
		s.wantStatus("a 2.0.0 failed, retry at 22s", "no cache")
		s.advanceTo(40 * sec)
		if s.Reload(s.t.Context(), "a", false) == nil {
			s.t.Error("the reload succeeded")
		}
		s.wantStatus("a 2.0.0 failed, retry at 42s", "no cache")
	})
}

func TestAFailedPluginIsTriedAtOnceWhenItsDependencyStarts(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.on("user 1.0.0 start", fails("no store"))
		s.save("user 1.0.0", `"optional_dependencies": ["store"]`)
		s.advanceTo(20 * sec)
		s.newLog()
		s.on("user 1.0.0 start", nil)
		s.save("store 1.0.0")
		s.wantLog("20s store 1.0.0 starts", "20s user 1.0.0 starts")
	})
}

func TestAMissingHandlerIsNotRetried(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.save("a 1.0.0", `"events": ["unheard_of"]`)
		s.advanceTo(time.Hour)
		s.wantStatus("a 1.0.0 failed", "no handler")
		s.wantLog("0s a 1.0.0 starts")
	})
}

func TestADisabledPluginIsNotRetried(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.on("a 1.0.0 start", fails("no database"))
		s.save("a 1.0.0")
		s.do(func(ctx context.Context) error { return s.SetEnabled(ctx, "a", false) })
		s.advanceTo(time.Hour)
		s.wantLog("0s a 1.0.0 starts")
	})
}

func TestARefusedOverlapIsRetriedBesideTheServingVersion(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0")
		s.on("a 2.0.0 start", fails("no database"))
		s.save("a 2.0.0")
		s.advanceTo(10 * sec)
		s.wantStatus("a 1.0.0 active, probation until 1m0s, retry at 14s", "no database")
		s.on("a 2.0.0 start", nil)
		s.advanceTo(14 * sec)
		s.wantLog("0s a 2.0.0 starts beside 1.0.0", "2s a 2.0.0 starts beside 1.0.0", "6s a 2.0.0 starts beside 1.0.0", "14s a 2.0.0 starts beside 1.0.0")
		s.wantStatus("a 2.0.0 active, probation until 1m14s")
	})
}

func TestARefusedHandOverGoesAheadOnlyOnceItLoadsInATrial(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.on("a 2.0.0 on_load", fails("no database"))
		s.on("a 2.0.0 on_load in a trial", fails("no database either"))
		s.save("a 2.0.0", stateful)
		s.wantLog("0s a 2.0.0 starts beside 1.0.0", "0s a 1.0.0 on_unload", "0s a 2.0.0 on_load(0)", "0s a 1.0.0 on_load(0)")
		s.advanceTo(10 * sec)
		s.wantLog("2s a 2.0.0 starts in a trial", "6s a 2.0.0 starts in a trial")
		s.wantStatus("a 1.0.0 active, retry at 14s", "no database")

		s.on("a 2.0.0 on_load", nil)
		s.on("a 2.0.0 on_load in a trial", nil)
		s.advanceTo(time.Hour)
		s.wantLog("14s a 2.0.0 starts in a trial", "14s a 2.0.0 starts beside 1.0.0", "14s a 1.0.0 on_unload", "14s a 2.0.0 on_load(0)")
		s.wantServing("a 2.0.0")
	})
}

func TestRetriesHoldUpTheServingVersionThreeMoreTimesAtMost(t *testing.T) {
	for mode, want := range map[string][]string{
		"handover": {"0s", "2s", "1m2s", "2m2s"},    // its trials pass
		"restart":  {"0s", "15s", "1m15s", "2m15s"}, // it cannot have a trial
	} {
		t.Run(mode, func(t *testing.T) {
			withProbation(t, 0, func(s *timeline) {
				field := `"reload": "` + mode + `"`
				s.given("a 1.0.0", stateful, field)
				var pauses []string
				s.on("a 1.0.0 on_unload", func(context.Context, plugin.Call) error { pauses = append(pauses, s.now().String()); return nil })
				s.on("a 2.0.0 on_load", fails("bad state"))
				s.save("a 2.0.0", stateful, field)
				s.advanceTo(time.Hour)
				if !slices.Equal(pauses, want) {
					s.t.Errorf("it was held up at %v, want %v", pauses, want)
				}
				s.wantStatus("a 1.0.0 active", "bad state")
			})
		})
	}
}
