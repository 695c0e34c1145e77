package hotreload_test

import (
	"context"
	"testing"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

// pair starts "store" and "user", which needs the store's major version. It returns
// the save of the user's upgrade, without which that of the store is refused.
func (s *timeline) pair(storeFields ...string) (completeUpgrade func()) {
	s.t.Helper()
	storeFields = append(storeFields, stateful)
	s.given("store 1.0.0", storeFields...)
	s.given("user 1.0.0", stateful, `"dependencies": {"store": "^1"}`)
	s.save("store 2.0.0", storeFields...)
	s.wantStatus("store 1.0.0 active", "user")
	s.wantLog()
	return func() {
		s.save("user 2.0.0", stateful, `"dependencies": {"store": "^2"}`)
		s.wantLog("0s store 2.0.0 starts beside 1.0.0", "0s user 2.0.0 starts beside 1.0.0")
	}
}

func TestAJointUpgradeDrainsBothAndSwitchesAtOneInstant(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		completeUpgrade := s.pair(`"reload": "overlap"`)
		s.on("user 1.0.0 run", s.calls(sec, "store/run"))
		s.on("user 1.0.0 on_unload", s.calls(0, "store/run"))
		s.on("user 2.0.0 on_load", s.calls(2*sec, "store/run"))
		running := s.call("user/run")
		completeUpgrade()
		store, user := s.call("store/run"), s.call("user/run")

		running.want(sec, "user 1.0.0")
		store.want(3*sec, "store 2.0.0")
		user.want(3*sec, "user 2.0.0")
		s.wantLog("1s store/run: store 1.0.0",
			"1s user 1.0.0 on_unload", "1s store/run: store 1.0.0", "1s store 1.0.0 on_unload",
			"1s store 2.0.0 on_load(2)", "1s user 2.0.0 on_load(1)", "3s store/run: store 2.0.0")
	})
}

func TestAJointDrainThatRunsOutReopensBoth(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		completeUpgrade := s.pair()
		s.on("store 1.0.0 run", takes(5*sec))
		s.call("store/run")
		completeUpgrade()
		store, user := s.call("store/other"), s.call("user/other")
		store.want(2*sec, "store 1.0.0")
		user.want(2*sec, "user 1.0.0")
		s.advanceTo(time.Minute)
		s.wantLog("5s user 1.0.0 on_unload", "5s store 1.0.0 on_unload", "5s store 2.0.0 on_load(2)", "5s user 2.0.0 on_load(1)")
	})
}

func TestAJointUpgradeIsTakenBackWhole(t *testing.T) {
	for failing, want := range map[string][]string{
		"store 1.0.0 on_unload": {"1s user 1.0.0 on_unload", "1s store 1.0.0 on_unload", "1s user 1.0.0 on_load(0)", "1s store/run: store 1.0.0"},
		"user 2.0.0 on_load": {
			"1s user 1.0.0 on_unload", "1s store 1.0.0 on_unload", "1s store 2.0.0 on_load(1)", "1s user 2.0.0 on_load(0)",
			"1s store 2.0.0 on_unload", "1s store 1.0.0 on_load(1)", "1s user 1.0.0 on_load(0)", "1s store/run: store 1.0.0",
		},
	} {
		t.Run(failing, func(t *testing.T) {
			withProbation(t, 0, func(s *timeline) {
				completeUpgrade := s.pair()
				s.on(failing, fails("disk full"))
				s.on("user 1.0.0 on_load", s.calls(0, "store/run"))
				s.on("store 1.0.0 other", takes(sec))
				s.call("store/other")
				completeUpgrade()
				store, user := s.call("store/run"), s.call("user/run")
				store.want(sec, "store 1.0.0")
				user.want(sec, "user 1.0.0")
				s.wantLog(want...)
			})
		})
	}
}

func TestInAJointUpgradeLifecycleHandlersSkipHooksButNotALoadedGuard(t *testing.T) {
	for event, want := range map[string][]string{
		`"ping"`: {"1s user 1.0.0 on_unload", "1s store 1.0.0 on_unload", "1s store 2.0.0 on_load(1)", "1s user 2.0.0 on_load(0)"},
		`{"name": "ping", "guard": true}`: {
			"1s user 1.0.0 on_unload", "1s store 1.0.0 ping", "1s store 1.0.0 on_unload",
			"1s store 2.0.0 on_load(1)", "1s user 2.0.0 on_load(0)", "1s store 2.0.0 ping",
		},
	} {
		withProbation(t, 0, func(s *timeline) {
			completeUpgrade := s.pair(`"events": [` + event + `]`)
			ping := func(ctx context.Context, c plugin.Call) error { _, err := c.Emit(ctx, "ping", struct{}{}); return err }
			s.on("user 1.0.0 on_unload", ping)
			s.on("user 2.0.0 on_load", ping)
			s.on("store 1.0.0 run", takes(sec))
			s.call("store/run")
			completeUpgrade()
			s.call("user/run").want(sec, "user 2.0.0")
			s.wantLog(want...)
		})
	}
}
