package effects

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

func TestEffectsWithACandidate(t *testing.T) {
	at := func(stage inspect.RolloutStage, share int) host.Status {
		return host.Status{
			Name: "tax", Version: "2.0.0", Digest: "bbbbbbbb", History: []inspect.PastVersion{{Version: "1.0.0", Digest: "aaaaaaaa"}},
			Candidate: &inspect.Candidate{Version: "3.0.0", Digest: "cccccccc", Stage: stage, Share: share, Canary: []int{5, 25, 100}},
		}
	}
	said := func(effects []Effect, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		var sentences []string
		for _, e := range effects {
			sentences = append(sentences, e.Message)
		}
		return strings.Join(sentences, " ")
	}
	held, deployed := at(inspect.Held, 0), at(inspect.Held, 0)
	deployed.Deployed = true
	const drop = "It drops the candidate 3.0.0 (cccccccc). It keeps 2.0.0 (bbbbbbbb), which serves, and pins it."
	const back = "It restores 1.0.0 (aaaaaaaa). It drops the candidate 3.0.0 (cccccccc). " +
		"It drops these versions, which no rollback can then restore: 2.0.0 (bbbbbbbb)."
	for name, c := range map[string]struct{ got, want string }{
		"a rollback":                {said(Rollback(held, "", false)), drop},
		"one to the serving digest": {said(Rollback(held, "bbbbbbbb", false)), drop},
		"one to an earlier version": {said(Rollback(held, "1.0.0", false)), back},
		"the same in a fleet":       {said(Rollback(deployed, "1.0.0", false)), back},
		"a promotion in a canary":   {said(Promote(at(inspect.Canary, 25))), "It does not wait for the canary's verdict at 25%."},
		"a promotion when held": {said(Promote(held)),
			"It overrules the hold: callers get the candidate's answers, even where they differ. " +
				"It does not wait for the canary's verdict at 5%, 25%."},
	} {
		if c.got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, c.got, c.want)
		}
	}
}
