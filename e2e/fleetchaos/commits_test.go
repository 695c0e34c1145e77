package fleetchaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/pgtest"
)

// logCommits has the database keep every record that it was ever given. That is the order which all else is held to.
const logCommits = `
CREATE TABLE chaos_log (place serial, revision bigint, time timestamptz, plugin text, record json);
CREATE FUNCTION chaos_log() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	INSERT INTO chaos_log (revision, time, plugin, record)
		SELECT revision, clock_timestamp(), coalesce(NEW.name, OLD.name), convert_from(NEW.data, 'UTF8')::json FROM plughost_state;
	PERFORM pg_sleep(0.02); -- so that commits collide, and trouble lands in the middle of one
	RETURN NULL;
END $$;
CREATE TRIGGER chaos_log AFTER INSERT OR UPDATE OR DELETE ON plughost_records FOR EACH ROW EXECUTE FUNCTION chaos_log();`

// A commit is one plugin's part in a revision.
type commit struct {
	Revision int64
	Time     time.Time // just before anybody could see it
	Plugin   string
	Record   *record // nil if it was undeployed
	before   *record
	order    *order // nil unless it is the change that an order asked for
}

// A record is as docs/state.md describes it.
type record struct {
	Current  stored
	Stack    []stored
	Pin      *struct{ Rejected stored }
	Rejected []string
	Disabled bool
	Last     struct {
		ID, By    string
		Time      time.Time
		Automatic bool
	}
}

type stored struct {
	Version, Digest, Upload string
	Config                  []byte
}

func (s stored) settings() (settings map[string]int) {
	_ = json.Unmarshal(s.Config, &settings) // one that is damaged equals no other
	return settings
}

func (r *record) stack() (numbers []string) {
	for _, v := range r.Stack {
		numbers = append(numbers, v.Version)
	}
	return numbers
}

func (r *record) String() string {
	if r == nil {
		return "undeployed"
	}
	return describe(r.Current.Version, r.Current.settings(), r.stack(), r.Pin != nil, r.Disabled)
}

func describe(version string, config map[string]int, stack []string, pinned, disabled bool) string {
	return fmt.Sprintf("%s with %v on %v, pinned %t, disabled %t", version, config, stack, pinned, disabled)
}

// isChange is false for a note of how a version has fared.
func (c *commit) isChange() bool {
	return c.Record == nil || c.before == nil || c.Record.Last.ID != c.before.Last.ID
}

func (c *commit) String() string {
	return fmt.Sprintf("%s, revision %d: %s goes from %v to %v", clock(c.Time), c.Revision, c.Plugin, c.before, c.Record)
}

// readCommits returns the records that are in force.
func (w *world) readCommits() map[string]*record {
	w.commits = nil
	w.check(json.Unmarshal([]byte(pgtest.Query[string](w.t, w.database.URL, `SELECT json_agg(c ORDER BY place)::text FROM chaos_log c`)), &w.commits))
	latest := map[string]*record{}
	for _, c := range w.commits {
		c.before, latest[c.Plugin] = latest[c.Plugin], c.Record
	}
	return latest
}

// asked reports whether a commit is what an order asked for.
func (o *order) asked(c *commit) bool {
	switch r := c.Record; {
	case !c.isChange():
		return false
	case r == nil: // it leaves no name, so another order that was under way may pass for it
		return o.kind == undeploy && o.has(c.Time)
	case r.Last.By != o.admin:
		return false
	case o.kind == deploy: // a host may get it after the admin has hung up
		known := c.before != nil && (c.before.Pin != nil && c.before.Pin.Rejected.Version == r.Current.Version || c.before.Current.Version == r.Current.Version || slices.Contains(c.before.stack(), r.Current.Version))
		return !known && slices.ContainsFunc(o.versions, func(v version) bool { return v.plugin == c.Plugin && v.number == r.Current.Version })
	default:
		return o.kind != undeploy && o.has(r.Last.Time)
	}
}

// checkOrders expects a command that was taken to be one revision, and one that was refused to be none.
func (w *world) checkOrders() {
	var lost, doubled, unasked, slandered []string
	rank := func(o *order) int { return slices.Index([]outcome{taken, unknown, refused}, o.outcome) }
	revisions := map[*order][]int64{}
	for _, c := range w.commits {
		for _, o := range w.orders {
			if !o.asked(c) || o.kind == undeploy && revisions[o] != nil {
				continue
			} else if c.order == nil || o.kind == deploy || c.order.kind != deploy && rank(o) < rank(c.order) {
				c.order = o
			}
		}
		if c.order != nil {
			revisions[c.order] = slices.Compact(append(revisions[c.order], c.Revision))
		} else if c.isChange() && (c.Record == nil || c.Record.Last.By != "") {
			unasked = append(unasked, c.String())
		}
	}
	for _, o := range w.orders {
		switch made := revisions[o]; {
		case len(made) > 1:
			doubled = append(doubled, fmt.Sprint(o, made))
		case made == nil && o.outcome == taken:
			lost = append(lost, o.String())
		case made != nil && (o.outcome == refused || o.key == "refuse" || slices.ContainsFunc(o.versions, version.isBroken)):
			unasked = append(unasked, fmt.Sprint(o, made))
		case made != nil && slices.ContainsFunc(o.stuck, func(s stage) bool { return !w.wasStuck(s, o, made[0]) }):
			slandered = append(slandered, fmt.Sprint(o, o.stuck))
		}
	}
	w.report("a change that was acknowledged was never made", lost)
	w.report("a change was made twice", doubled)
	w.report("a change was made that was refused, broken or never asked for", unasked)
	w.report("a host was called stuck for no reason", slandered)
}

// wasStuck reports whether a host had a reason not to serve what an order had made a revision.
func (w *world) wasStuck(s stage, o *order, revision int64) bool {
	m := w.memberNamed(s.Host)
	return m.wasSick(s.Plugin, o.span) || w.crashed(m, s.Plugin, o.span) || slices.ContainsFunc(w.commits, func(c *commit) bool {
		return c.Plugin == s.Plugin && c.Revision > revision && c.Time.Before(o.to) && c.isChange()
	})
}

// checkSuccession expects each change to be made on top of the last one, so that it undoes nothing that it was not meant to.
func (w *world) checkSuccession() {
	var breaches []string
	var last commit
	for _, c := range w.commits {
		inTurn := c.Revision == last.Revision+1 || c.Revision == last.Revision && c.Plugin != last.Plugin && c.order == last.order
		if last = *c; !inTurn || c.Record != nil && c.before != nil && !c.follows() {
			breaches = append(breaches, fmt.Sprint(c, "; ", c.order))
		}
	}
	w.report("a change does not follow from the one before", breaches)
}

func (c *commit) follows() bool {
	was, is := c.before, c.Record
	version, config, stack, pinned, disabled := was.Current.Version, was.Current.settings(), was.stack(), was.Pin != nil, was.Disabled
	var k kind
	switch {
	case c.order != nil:
		k = c.order.kind
	case c.isChange() && is.Last.Automatic:
		k = rollback
	case c.isChange(): // a version returns after an automatic rollback
		k = reload
	}
	switch {
	case k == edit:
		config[c.order.key] = c.order.id
	case k == enable, k == disable:
		disabled = k == disable
	case k == rollback:
		if len(stack) == 0 || !slices.Contains(is.Rejected, was.Current.Digest) {
			return false
		}
		if version, config, stack, pinned = stack[0], was.Stack[0].settings(), stack[1:], true; is.Last.Automatic {
			config = is.Current.settings() // it keeps some edits
		}
	case k == deploy, k == reload && pinned:
		if k == reload {
			version, config = was.Pin.Rejected.Version, is.Current.settings() // it has the edits of both
		} else {
			version = is.Current.Version
		}
		stack, pinned = append([]string{was.Current.Version}, stack...), false
		if len(stack) > 3 && slices.Contains(is.stack(), stack[3]) { // the last that was proven is kept
			stack[2] = stack[3]
		}
		stack = stack[:min(3, len(stack))]
	}
	return is.Current.Version == version && maps.Equal(is.Current.settings(), config) && slices.Equal(is.stack(), stack) && (is.Pin != nil) == pinned && is.Disabled == disabled
}
