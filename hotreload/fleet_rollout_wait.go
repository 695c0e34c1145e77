package hotreload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

// awaitRollout waits until a deployed candidate has come to rest, or with toTheEnd is held, and returns its status. If that
// is nil it has been promoted, by the agreement. One that is dropped or replaced is an error.
func (r *Reconciler) awaitRollout(ctx context.Context, name string, begun *deployed.Record, toTheEnd bool, progress func(inspect.Progress)) (*inspect.Candidate, agreement, error) {
	version := begun.Candidate.Version
	for told := ""; ; {
		d := r.replica.Agreed()[name]
		switch {
		case d.Rollout().Key() == begun.Rollout().ID:
		case d.Digest() == version.Digest:
			_ = r.replica.Sync(ctx) // the revision follows the records, and has caught up once that has had its turn
			revision, _ := r.replica.Revision()
			return nil, agreement{revision, deployed.Records{name: d}}, nil
		case d != nil && d.Pin != nil && d.Pin.Rejected.Digest == version.Digest:
			return nil, agreement{}, r.errorf(wire.Conflict, name, "%q stays at version %s, because %s", name, d.Current.Version, credited(d.Last))
		case d != nil && d.Rollout() != nil && d.Rollout().Digest == version.Digest:
			begun = d
		default:
			return nil, agreement{}, r.errorf(wire.Conflict, name, "version %s of %q is no longer the candidate, as a later change has taken its place", version.Version, name)
		}
		if _, v, _ := r.published.find(name); v != nil && v.rollout.Key() == begun.Rollout().ID {
			status, action := v.candidate.describe(v.candidateVersion, v.rollout), rollout.Work
			if last := v.candidate.judged.Load(); last != nil && last.state.SameStage(v.rollout) {
				action = last.Action
			}
			switch stage := fmt.Sprint(status.Stage, status.Share); {
			case action == rollout.Stuck:
				return nil, agreement{}, r.errorf(wire.Conflict, name, "version %s of %q is the candidate, but cannot go on, since %s\nMend that host, or drop it with `plughost rollback %[2]s`", version.Version, name, status.Reason)
			case action == rollout.Wait && (!toTheEnd || status.Stage == inspect.Held):
				return status, agreement{}, nil
			case stage != told:
				told = stage
				progress(inspect.Progress{Plugin: name, Version: version.Version, Stage: inspect.RollingOut, Detail: stageAndReason(status)})
			}
		}
		if !wakeup.Sleep(ctx, lookInterval) {
			return nil, agreement{}, context.Cause(ctx)
		}
	}
}

func stageAndReason(c *inspect.Candidate) string {
	if c.Stage == inspect.Canary {
		return fmt.Sprintf("canary at %d%%: %s", c.Share, c.Reason)
	}
	return fmt.Sprintf("%s: %s", c.Stage, c.Reason)
}

// withRest adds to the error of one plugin's rollout that the rest of its deployment holds.
func withRest(err error, name string, all map[string]deployed.Version) error {
	failure, ok := errors.AsType[*wire.Error](err)
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(other string) bool { return other == name })
	if ok && len(rest) > 0 {
		failure.Message += "\nThe rest of the deployment holds, and `plughost list` shows how far it is: " + strings.Join(rest, ", ")
	}
	return err
}
