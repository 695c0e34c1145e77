package fleetchaos

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

// checkConvergence expects every host to come to what the database has, with no further command.
func (w *world) checkConvergence() {
	w.until("the hosts do not converge", func() (complaint string) {
		records := w.readCommits()
		for _, m := range w.members {
			if self := m.look(); !self.Ready || self.Lagging {
				complaint += fmt.Sprintf("\n%s says %+v", m.name, self)
				continue // a balancer would send it no call
			}
			for _, name := range cast() {
				if difference := m.compare(name, records[name]); difference != "" {
					complaint += fmt.Sprintf("\n%s should be %v, but on %s %s", name, records[name], m.name, difference)
				}
			}
		}
		return complaint
	})
}

// compare says how a plugin's status or its answer differs from a record, or returns "".
func (m *member) compare(name string, want *record) string {
	var status rig.Status
	var config map[string]int
	shown := "undeployed"
	if m.get("/v1/plugins/"+name, &status) && m.get("/v1/plugins/"+name+"/config", &config) {
		shown = describe(status.Version, config, status.Stack(), status.Pinned, status.State == "disabled")
	}
	switch got, failure := m.ask(name); {
	case shown != want.String():
		return fmt.Sprintf("it is %s: %+v", shown, status)
	case want == nil || want.Disabled:
		return unless(failure != "", "it answers calls")
	default:
		return unless(got.Version == want.Current.Version && maps.Equal(got.Config, want.Current.settings()), fmt.Sprintf("a call gets %+v %s", got, failure))
	}
}

// checkLeftovers expects no upload that no record names, and no process but those that serve.
func (w *world) checkLeftovers() {
	w.until("something is left over", func() (complaint string) {
		var uploads, digests, folders, serving []string
		for name, r := range w.readCommits() {
			for _, v := range r.versions() {
				uploads, digests, folders = append(uploads, v.Upload), append(digests, v.Digest), append(folders, name, "."+name)
			}
			if r != nil && !r.Disabled {
				serving = append(serving, fmt.Sprint(len(w.members), " of ", name, " ", r.Current.Version))
			}
		}
		inDatabase := pgtest.Query[string](w.t, w.database.URL, `SELECT coalesce(string_agg(DISTINCT sum, ' '), '') FROM plughost_files`)
		complaint = differ("the database's files", strings.Fields(inDatabase), uploads) + differ("the processes", w.processes(), serving)
		for _, m := range w.members {
			complaint += differ(m.name+"'s uploads", m.list("fleet/files"), uploads) + differ(m.name+"'s deployed folders", m.list("deployed"), folders) +
				differ(m.name+"'s versions", m.list("versions"), slices.Concat(digests, m.ownVersions()))
		}
		return complaint
	})
	for _, m := range w.members {
		defer m.terminate()()
	}
	w.until("a plugin outlives its host", func() string { return differ("the processes", w.processes(), nil) })
}

func (r *record) versions() []stored {
	if r == nil {
		return nil
	}
	return append([]stored{r.Current, cmp.Or(r.Pin, &struct{ Rejected stored }{r.Current}).Rejected}, r.Stack...)
}

// ownVersions returns the digests that have run on the host, and that its own records still name.
func (m *member) ownVersions() (digests []string) {
	for _, file := range m.list("records") {
		var own record
		m.check(json.Unmarshal([]byte(m.host.Read(".plughost/records/"+file)), &own))
		for _, v := range own.versions() {
			digests = append(digests, v.Digest)
		}
	}
	return slices.DeleteFunc(digests, func(digest string) bool { return digest == "" })
}

func (m *member) list(folder string) (names []string) {
	entries, err := os.ReadDir(m.host.Path(".plughost/" + folder))
	if !errors.Is(err, fs.ErrNotExist) {
		m.check(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// processes returns how many actors run each version.
func (w *world) processes() (found []string) {
	text, err := exec.Command(rig.Need(w.t, "ps"), "-axww", "-o", "args=").Output()
	w.check(err)
	counts := map[string]int{}
	for line := range strings.Lines(string(text)) {
		if args, ok := strings.CutPrefix(line, w.path("actor")+" "+w.stage); ok {
			counts[strings.Join(strings.Fields(args)[:2], " ")]++
		}
	}
	for version, n := range counts {
		found = append(found, fmt.Sprint(n, " of ", version))
	}
	return found
}

// differ complains unless got has each of want, once.
func differ(what string, got, want []string) string {
	got, want = slices.Sorted(slices.Values(got)), slices.Compact(slices.Sorted(slices.Values(want)))
	return unless(slices.Equal(got, want), fmt.Sprintf("\n%s are %.24q, and should be %.24q", what, got, want))
}
