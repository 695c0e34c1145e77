package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/inspect"
)

func approval(id, args string) inspect.Approval {
	now := time.UnixMilli(time.Now().UnixMilli())
	return inspect.Approval{
		ID: id, Caller: "ann", Tool: "crm/erase", Risk: "high", Args: json.RawMessage(args), Plugin: "desk", Digest: "digest of " + id,
		State: inspect.Pending, Time: now.UTC(), Expires: now.Add(time.Hour),
	}
}

func (f fixture) did(changed bool, err error) bool {
	f.Helper()
	f.must(err)
	return changed
}

func TestApprovalsAreAnsweredAndTakenOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		first, second, expired := approval("z", `{"n": 12345678901234567890, "tag": "<ä>"}`), approval("a", `{}`), approval("x", `{}`)
		second.Caller, expired.Expires = "bob", time.Now()
		for _, a := range []inspect.Approval{first, second, expired} {
			f.must(f.AddApproval(ctx, a))
		}
		first.State, first.AnsweredBy, first.Expires = inspect.Approved, "pat", first.Expires.Add(time.Hour)
		expired.Expires = first.Expires
		f.equal("answered", []bool{f.did(f.AnswerApproval(ctx, first)), f.did(f.AnswerApproval(ctx, first)), f.did(f.AnswerApproval(ctx, expired))}, []bool{true, false, false})
		f = f.reopen()
		for caller, want := range map[string][]inspect.Approval{"": {first, second}, "bob": {second}, "eve": nil} {
			got, err := f.Approvals(ctx, caller)
			f.must(err)
			f.equal("the approvals of "+caller, got, want)
		}
		f.equal("taken", []bool{f.did(f.TakeApproval(ctx, "z")), f.did(f.TakeApproval(ctx, "z")), f.did(f.TakeApproval(ctx, "x"))}, []bool{true, false, false})
	})
}

func TestArgumentsLeaveTheFilesWithTheirApproval(t *testing.T) {
	t.Parallel()
	f, random := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	const count = 12
	for i := range count {
		a := approval(fmt.Sprint(i), `"`+strings.Repeat("confidential", 1+random.IntN(600))+`"`)
		if i%2 == 1 {
			a.Expires = time.Now().Add(time.Second)
		}
		f.must(f.AddApproval(t.Context(), a))
	}
	f.must(f.AddApproval(t.Context(), approval("waits", `"still wanted"`)))
	f.equal("they are on disk", f.filesHold("confidential"), true)
	for i := 0; i < count; i += 2 {
		f.did(f.TakeApproval(t.Context(), fmt.Sprint(i)))
	}
	f.until("they are gone", func() bool { return !f.filesHold("confidential") })
	f.equal("the other stays", f.filesHold("still wanted"), true)
}
