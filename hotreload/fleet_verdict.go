package hotreload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
)

// Each host of a fleet puts its evidence where the others can read it, and judges all of it.
// They come to the same verdict, and the first to commit that has it hold for all.

const (
	// poolInterval is how often a host exchanges evidence, unless its own calls for a stop.
	poolInterval = 400 * time.Millisecond
	heldInterval = 2 * time.Second // a candidate may be held for days
	// Evidence is put again at least this often, and is gone after three times as long.
	evidenceRenewal = 10 * time.Second
)

// An evidencePool is one host's end of that exchange.
type evidencePool struct {
	judged time.Time
	state  *record.Rollout // that it judged then
	put    []byte
	putAt  time.Time
}

func (r *Reconciler) judgeInFleet(e *entry, c *candidate, pool *evidencePool, state *record.Rollout, own rollout.Evidence) {
	d := rollout.Decide(*state, []rollout.Evidence{own})
	if r.InFleet() && r.values != nil {
		interval := poolInterval
		if state.Stage == inspect.Held {
			interval = heldInterval
		}
		if !d.Stops() && state.SameStage(pool.state) && time.Since(pool.judged) < interval {
			return
		}
		pool.judged, pool.state = time.Now(), state
		switch all, err := r.exchange(c.ctx, pool, "rollout/"+state.ID+"/"+e.name+"/", own); {
		case err == nil:
			d = rollout.Decide(*state, all)
		case !d.Stops(): // this host's word is enough to stop a candidate, but not to pass one
			d.Action, d.Reason = rollout.Wait, "it stays as it is while this host is cut off from the fleet: "+r.observer.Redact(err.Error())
		}
	}
	if c.note(state, d).Waits() {
		return
	}
	if d.Stops() { // at once, whatever the database does
		r.mu.Lock()
		if !c.halted && state.SameStage(c.state) {
			c.halted = true
			r.passLocked()
		}
		r.unlock()
	}
	change := deployed.NewChange("", "", false)
	_, err := r.decree(r.life, func(agreed deployed.Records) (deployed.Records, error) {
		was := agreed[e.name]
		if !state.SameStage(was.Rollout()) {
			return nil, nil
		}
		switch d.Action {
		case rollout.Drop:
			change.Automatic = true
			change.Reason = r.observer.Redact(droppedReason(was.Candidate.Version.Version, ": "+d.Reason))
			return deployed.Records{e.name: was.Drop(change)}, nil
		case rollout.Promote:
			change.Reason = promotionReason(d)
			changes := deployed.Records{e.name: was.Promote(change)}
			if mismatch := agreed.Mismatch(changes); mismatch != nil {
				return nil, mismatch
			}
			return changes, nil
		}
		return deployed.Records{e.name: was.WithRollout(d.Next)}, nil
	})
	if err != nil {
		reason := fmt.Sprintf("the fleet cannot take the verdict (%s): %v", d.Reason, err)
		if d.Stops() {
			reason = "this host gives it no more tasks, but " + reason
		}
		d.Action, d.Reason = rollout.Wait, reason
		c.note(state, d)
	}
}

// exchange returns the evidence of each live host. One that has given none is still starting the candidate.
func (r *Reconciler) exchange(ctx context.Context, pool *evidencePool, prefix string, own rollout.Evidence) (all []rollout.Evidence, _ error) {
	hosts, err := r.reports(ctx)
	if err != nil {
		return nil, err
	}
	values, err := r.values.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	self := hosts[slices.IndexFunc(hosts, func(h inspect.Host) bool { return h.Self })]
	own.Host = self.Name
	if data, key := jsondoc.Encode(own), prefix+self.ID; !bytes.Equal(data, pool.put) || time.Since(pool.putAt) > evidenceRenewal {
		if err := r.values.Put(ctx, key, values[key].Version, data, 3*evidenceRenewal); err != nil {
			return nil, err
		}
		pool.put, pool.putAt = data, time.Now()
	}
	for _, h := range hosts {
		evidence := rollout.Evidence{Host: h.Name}
		switch data := values[prefix+h.ID].Data; {
		case h.Self:
			evidence = own
		case h.Silent || h.Stopping || h.Lagging:
			continue
		case data == nil && time.Since(pool.state.Since) > inspect.SilentAfter:
			evidence.Problem = "it has not been started; `plughost hosts` may show why"
		case data == nil:
			evidence.Starting = "it is starting"
		default:
			err = errors.Join(err, json.Unmarshal(data, &evidence))
		}
		all = append(all, evidence)
	}
	return all, err
}
