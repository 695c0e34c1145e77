package fleet

import (
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

// dump returns all that a database holds.
func dump(t *testing.T, database string) string {
	t.Helper()
	text, err := exec.Command(pgtest.Program(t, "pg_dump"), "--clean", "--inserts", database).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// cuttable returns a fleet whose last host reaches the database through a proxy.
func cuttable(t *testing.T, hosts int) (*rig.Fleet, *pgtest.Proxy) {
	t.Parallel()
	f := rig.NewFleet(t, hosts-1)
	direct, proxy := f.Database, pgtest.NewProxy(t, f.Database)
	f.Database = proxy.URL
	f.Add()
	f.Database = direct
	f.Start()
	return f, proxy
}

func TestWithoutTheDatabaseCallsGoOnAndChangesAreRefused(t *testing.T) {
	f, proxy := cuttable(t, 2)
	linked, cut := f.Hosts[0], f.Hosts[1]
	author := linked.Afar(linked.URL, f.Token)
	a := rig.Plugin{Name: "a"}
	release(author, a, "1.0.0", "2.0.0", "3.0.0")
	author.CLI("rollback", "a")

	proxy.Cut()
	cut.Restart()
	status := cut.Serving("a", "2.0.0")
	rig.Equal(t, "pin and stack from its own disk", []any{status.Pinned, status.Stack()}, []any{true, []string{"1.0.0"}})
	for _, action := range []string{"rollback", "disable", "reload"} {
		cut.Do("POST", "/v1/plugins/a/"+action, nil).Fails("unavailable", "nothing was changed", "cut off")
	}
	cut.SetKey("a", "ttl", 99).Fails("unavailable", "cut off")
	shipFails(t, cut.Afar(cut.URL, f.Token), []rig.Plugin{a.At("4.0.0")}, "cut off")
	rig.Equal(t, "its process", cut.Info("a").PID, status.PID)

	rig.Contains(t, author.CLI("rollback", "a"), "Nothing was heard from host2")
	rig.Equal(t, "the version on the host that is cut off", cut.Info("a").Version, "2.0.0")
	rig.Equal(t, "who lags", lagging(cut), []string{"host2"})
	proxy.Mend()
	cut.Serving("a", "1.0.0")
	linked.Until("nobody lags", func() bool { return lagging(linked) == nil })

	// A host that was down is told before it starts anything.
	release(author, a, "5.0.0")
	cut.Stop()
	author.CLI("rollback", "a")
	cut.Start()
	rig.Equal(t, "loads of 5.0.0", len(author.Notes("5.0.0 on_load")), 2)

	// A host rolls back by itself what fails, and tells the fleet when it can.
	release(author, a, "6.0.0")
	proxy.Cut()
	cut.Call("a/crash", nil).Fails("plugin_fault")
	rig.Equal(t, "versions", []string{linked.Info("a").Version, cut.Info("a").Version}, []string{"6.0.0", "1.0.0"})
	proxy.Mend()
	linked.Await("a", "is rolled back", func(s rig.Status) bool { return s.Version == "1.0.0" && s.Pinned })
}

func TestANewHostRunsNothingUntilItHasHeardFromItsFleet(t *testing.T) {
	f, front := started(t, 1)
	release(front, rig.Plugin{Name: "a"}, "2.0.0")
	proxy := pgtest.NewProxy(t, f.Database)
	proxy.Cut()
	f.Database = proxy.URL
	newcomer := f.Add()
	newcomer.Put(rig.Plugin{Name: "a"}, rig.Plugin{Name: "own"})
	newcomer.Launch()
	newcomer.Do("GET", "/readyz", nil).Fails("unavailable", "yet to join")
	newcomer.Call("own/info", nil).Fails("unavailable", "yet to join")
	newcomer.Emit("payment", nil).Fails("unavailable", "yet to join") // a deployed guard may cover it
	proxy.Mend()
	newcomer.Until("it is ready", func() bool { return newcomer.Do("GET", "/readyz", nil).Status == http.StatusOK })
	rig.Equal(t, "versions", []string{newcomer.Info("a").Version, newcomer.Info("own").Version}, []string{"2.0.0", "1.0.0"})
	rig.Equal(t, "loads of the folder that is shadowed", newcomer.Notes("a 1.0.0"), nil)
}

func TestARejectedVersionIsNotStartedAgainWhereTheRestoredOneFails(t *testing.T) {
	f, _ := started(t, 2)
	well, unwell := f.Hosts[0], f.Hosts[1]
	author := well.Afar(well.URL, f.Token)
	fussy := rig.Plugin{Name: "a"}.With(`
note("imported")
def on_load(ctx, state):
    if (Path(ctx.data_dir) / "migrated").exists():
        raise RuntimeError("the data is too new")`)
	release(author, fussy, "1.0.0")
	release(author, rig.Plugin{Name: "a"}, "2.0.0")
	unwell.Write(".plughost/data/a/migrated", "")
	rig.Contains(t, author.CLIFails("rollback", "a"), "is rolled back, but host2 could not follow", "the data is too new")

	if err := syscall.Kill(unwell.Info("a").PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	unwell.InState("a", "failed")
	unwell.Stop()
	unwell.Launch()
	unwell.InState("a", "failed")
	rig.Equal(t, "loads of 2.0.0", len(author.Notes("2.0.0 on_load")), 2)
	unwell.Do("GET", "/readyz", nil).Fails("unavailable", "the data is too new")
	unwell.SetKey("a", "refuse", true).Fails("invalid", "the data is too new")
	rig.Equal(t, "what the others have of an edit that could not be proven", strings.Contains(well.CLI("config", "a"), "refuse"), false)

	// The fleet forgets an undeployed plugin's rejections.
	author.CLI("undeploy", "a")
	unwell.Stop()
	release(author, fussy, "3.0.0")
	unwell.Launch()
	unwell.InState("a", "failed")
	rig.Equal(t, "loads of 2.0.0", len(author.Notes("2.0.0 on_load")), 2)

	author.CLI("undeploy", "a")
	shipFails(t, author, []rig.Plugin{fussy.At("4.0.0").With("raise RuntimeError('no good')")}, "no good")
	rig.Equal(t, "loads of 3.0.0, which was undeployed", len(author.Notes("3.0.0 imported")), 2)
}

func TestADatabaseThatHasLostChangesGetsThemBack(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 1)
	first := f.Hosts[0]
	joined := slices.Clone(first.Env)
	first.Env = append(first.Env, "PLUGHOST_DATABASE=")
	first.Start()
	a := rig.Plugin{Name: "a"}
	release(first.Afar(first.URL, f.Token), a, "1.0.0", "2.0.0") // alone, on its SQLite
	first.Stop()
	first.Env = joined
	first.Start()

	backup := dump(t, f.Database)
	first.CLI("rollback", "a")
	first.Stop()
	restore := exec.Command(pgtest.Program(t, "psql"), "--quiet", "--set", "ON_ERROR_STOP=1", f.Database)
	restore.Stdin = strings.NewReader(backup)
	if text, err := restore.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	first.Start()
	second := f.Add()
	second.Start()
	allRun(t, f.Hosts, "a", "1.0.0")
	second.CLI("reload", "a")
	allRun(t, f.Hosts, "a", "2.0.0")

	other := rig.NewFleet(t, 1)
	other.Start()
	release(other.Front(), rig.Plugin{Name: "b"}, "1.0.0")
	second.Stop()
	second.Env = append(second.Env, "PLUGHOST_DATABASE="+pgtest.Edit(t, f.Database, func(u *url.URL) { u.User = url.User("mistyped") }))
	second.Launch()
	rig.Equal(t, "the version on a host that the database refuses", second.Info("a").Version, "2.0.0")
	second.Serving("a", "2.0.0")
	second.Do("GET", "/readyz", nil).Fails("unavailable", "correct the user")
	second.Stop()

	closed := pgtest.NewProxy(t, f.Database)
	closed.Cut()
	second.Env = append(second.Env, "PLUGHOST_DATABASE="+closed.URL)
	second.Launch()
	second.Serving("a", "2.0.0")
	_, address, _ := strings.Cut(closed.URL, "@")
	address, _, _ = strings.Cut(address, "/")
	second.Do("GET", "/readyz", nil).Fails("unavailable", "the database at "+address) // a cut shows as a reset or as a close
	second.Stop()

	for database, want := range map[string]string{other.Database: "another fleet's", pgtest.URL(t): "nothing was ever deployed", "": "no `database` setting"} {
		second.Env = append(second.Env, "PLUGHOST_DATABASE="+database)
		rig.Contains(t, second.CLIFails("serve", "--listen", "127.0.0.1:0"), want)
	}
	second.Remove(".plughost/fleet/address")
	second.Env = append(second.Env, "PLUGHOST_DATABASE=")
	second.Start()
	second.CLI("rollback", "a")
	rig.Equal(t, "versions, once it has left", []string{first.Info("a").Version, second.Info("a").Version}, []string{"2.0.0", "1.0.0"})
}
