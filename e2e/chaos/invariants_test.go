package chaos

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"go.uber.org/goleak"

	"github.com/plughost/plughost/host"
)

// report fails the test with the first few breaches of an invariant.
func (w *world) report(invariant string, breaches []string) {
	w.t.Helper()
	if len(breaches) > 0 {
		w.t.Errorf("%s, %d times:\n%s", invariant, len(breaches), strings.Join(breaches[:min(5, len(breaches))], "\n"))
	}
}

// watchJournal expects no plugin to fail, as each always has a good version to
// serve. Every version that loads is good, so only a kill is evidence for an
// automatic rollback, and against the guard not even that.
func (w *world) watchJournal(ctx context.Context) {
	for entry := range w.Journal(ctx, host.FeedOptions{Follow: true}) {
		accused := strings.Contains(entry.Reason, "failed its probation")
		if entry.State != "failed" && (!accused || entry.Plugin != "guard" && strings.Contains(entry.Reason, "signal: killed")) {
			continue
		}
		past := slices.Collect(w.Journal(ctx, host.FeedOptions{Plugin: entry.Plugin}))
		for _, step := range past[max(0, len(past)-30):] {
			w.t.Log(step.Time.Format("15:04:05.000"), step.Version, step.State, step.Reason)
		}
		w.t.Errorf("%s is %s: %s", entry.Plugin, entry.State, entry.Reason)
		return
	}
}

// checkFailures allows a call to fail only if it ran while a plugin on its path
// was being killed or was removed.
func (w *world) checkFailures() {
	var breaches []string
	for _, f := range w.failures {
		if !slices.ContainsFunc(w.outages, f.isExcusedBy) {
			breaches = append(breaches, fmt.Sprintf("%s, along %v: %v", f.to.Format("15:04:05.000"), f.route, f.err))
		}
	}
	w.report("a call failed that touched no killed or removed plugin", breaches)
}

func (f failure) isExcusedBy(o *outage) bool {
	return f.from.Before(o.to) && o.from.Before(f.to) && slices.ContainsFunc(o.plugins, func(name string) bool {
		return slices.Contains(f.route, name) || isGuarded(f.route) && (name == "guard" || name == "stamp")
	})
}

// checkConvergence expects one more good edit to mend whatever state a plugin is in.
func (w *world) checkConvergence() {
	for _, p := range w.cast {
		p.editWell()
	}
	for _, p := range w.cast {
		w.until(func() string {
			s := p.status()
			return unless(s.State == "active" && s.Version == p.version() && !s.Pinned && s.Counts.Running == 0,
				fmt.Sprintf("%s did not come to rest at %s: %+v", p.name, p.version(), s))
		})
	}
}

func (w *world) read(ledger string) []byte {
	text, err := os.ReadFile(w.path("ledgers", ledger))
	w.check(err)
	return text
}

const ledgerEntry = 4 // bytes

// checkLedgers expects a served call to have run once in each plugin of its
// route, and any other at most once.
func (w *world) checkLedgers() {
	var lost, repeated []string
	for _, p := range w.cast {
		runs := make([]int, len(w.trips))
		for entry := range slices.Chunk(w.read(p.name), ledgerEntry) {
			runs[binary.BigEndian.Uint32(entry)]++
		}
		for id, trip := range w.trips {
			describe := func() string {
				return fmt.Sprintf("call %d along %v ran %d times in %s", id, trip.route, runs[id], p.name)
			}
			switch onRoute := slices.Contains(trip.route, p.name); {
			case runs[id] > 1, runs[id] == 1 && !onRoute:
				repeated = append(repeated, describe())
			case runs[id] == 0 && onRoute && trip.served:
				lost = append(lost, describe())
			}
		}
	}
	w.report("a call was lost", lost)
	w.report("a call ran twice", repeated)
}

// checkCounter compares the count that was handed from version to version with the ledger.
func (w *world) checkCounter() {
	count, err := w.CallTool(w.t.Context(), "counter/count", nil)
	w.check(err)
	if want := strconv.Itoa(len(w.read("counter")) / ledgerEntry); string(count) != want {
		w.t.Errorf("the handed-over counter is %s, but it ran %s calls", count, want)
	}
}

// checkDiaries expects each file that a plugin wrote beside its code to have
// every call of its ledger, once, whatever became of the processes that wrote it.
func (w *world) checkDiaries() {
	var breaches []string
	for _, p := range w.cast {
		if !slices.Contains(p.traits, "writes") {
			continue
		}
		var diaries map[string][]byte
		result, err := w.CallTool(w.t.Context(), p.name+"/diary", nil)
		w.check(errors.Join(err, json.Unmarshal(result, &diaries)))
		for file, text := range diaries {
			noted := map[string]int{}
			for entry := range slices.Chunk(text, ledgerEntry) {
				noted[string(entry)]++
			}
			for entry := range slices.Chunk(w.read(p.name), ledgerEntry) {
				if n := noted[string(entry)]; n != 1 {
					breaches = append(breaches, fmt.Sprintf("%s of %s has call %d %d times", file, p.name, binary.BigEndian.Uint32(entry), n))
				}
			}
		}
	}
	w.report("written bytes were lost or doubled", breaches)
}

// checkAlarms reports what the plugins saw and should never have.
func (w *world) checkAlarms() {
	w.report("a plugin raised an alarm", strings.FieldsFunc(string(w.read("alarms")), func(c rune) bool { return c == '\n' }))
}

type resources struct{ goroutines, descriptors, versions int }

func (w *world) resources() resources {
	descriptors, err := os.ReadDir("/dev/fd")
	w.check(err)
	versions, err := os.ReadDir(w.path("state", "versions"))
	w.check(err)
	return resources{runtime.NumGoroutine(), len(descriptors), len(versions)}
}

// checkLeaks expects the host at rest to hold what it held at first, apart from
// the versions to roll back to, and to leave nothing once it is closed.
func (w *world) checkLeaks(before resources) {
	const slack, stack = 5, 3 // slack is for what is made on first use
	var after resources
	w.until(func() string {
		after = w.resources()
		return unless(after.goroutines <= before.goroutines+slack && after.descriptors <= before.descriptors+slack &&
			after.versions <= before.versions+stack*len(w.cast), fmt.Sprintf("leak: %+v became %+v", before, after))
	})
	w.t.Logf("at first %+v, at last %+v", before, after)

	w.close()
	w.check(goleak.Find())
	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err != syscall.ECHILD {
		w.t.Error("leak: a child process outlived the host")
	}
}
