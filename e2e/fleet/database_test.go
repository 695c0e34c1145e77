package fleet

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

func TestTheDatabasesPasswordIsInNoOutputAndReachesNoPlugin(t *testing.T) {
	t.Parallel()
	const password = "hunter2/x@y+z"
	role := pgtest.Name()
	pgtest.Exec(t, pgtest.Need(t), "CREATE ROLE "+role+" LOGIN PASSWORD '"+password+"'")
	t.Cleanup(func() { pgtest.Exec(t, pgtest.Need(t), "DROP ROLE "+role) })
	database := pgtest.URL(t)
	pgtest.Exec(t, database, "GRANT CREATE ON SCHEMA public TO "+role)
	proxy := pgtest.NewProxy(t, database)
	address := pgtest.Edit(t, proxy.URL, func(u *url.URL) { u.User = url.UserPassword(role, password) })
	h := rig.New(t)
	h.Env = append(h.Env, "OUR_DATABASE="+address, "PGPASSWORD=hunter3-too")
	for name, variable := range map[string]string{"a": "OUR_DATABASE", "b": "PGPASSWORD", "c": "PLUGHOST_DATABASE"} {
		h.Put(rig.Plugin{Name: name})
		h.Write("plugins/"+name+"/config.json", `{"value": "${env:`+variable+`}"}`)
	}
	h.Put(rig.Plugin{Name: "d", Code: "raise RuntimeError('" + address + " " + password + "')"})

	h.Set("database", strings.ReplaceAll(address, "%2F", "/"))
	output := h.CLIFails("check") + h.CLIFails("serve", "--listen", "127.0.0.1:0")
	rig.Contains(t, output, "config.yaml:", "database: must be a URL", "percent-encoded")
	h.Set("database", "${env:OUR_DATABASE}")
	h.Set("admin.shutdown_delay", "0s")
	h.Launch()
	h.Until("all have failed", func() bool {
		list := h.Do("GET", "/v1/plugins", nil).Body
		return strings.Contains(list, "OUR_DATABASE is not set") && strings.Contains(list, "keeps it to itself") &&
			strings.Contains(list, "PLUGHOST_DATABASE belongs to the host") && strings.Contains(list, "RuntimeError")
	})
	proxy.Cut()
	h.Until("the outage is logged", func() bool { return strings.Contains(h.Log(), "the database at 127.0.0.1:") })
	h.Set("database", address+"2")
	h.Until("the edit is noticed", func() bool { return strings.Contains(h.Log(), "database has changed, which takes a restart") })
	output += h.CLI("list", "--json") + h.Exec(rig.Program(t), "hosts").Text() + h.Do("GET", "/readyz", nil).Body
	h.Stop()
	rig.Lacks(t, output+h.Log(), "hunter")
}

func TestAMistakeInTheDatabaseSettingEndsANewHost(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Env = append(h.Env, "PLUGHOST_DATABASE="+pgtest.Edit(t, pgtest.Need(t), func(u *url.URL) { u.Path = "/" + pgtest.Name() }))
	rig.Contains(t, h.CLIFails("serve", "--listen", "127.0.0.1:0"), "database: ", "does not exist", "CREATE DATABASE")
}

// backUp copies a table. Restore puts the copy in its place, and deletes what hosts have noted as spent.
func backUp(t *testing.T, database, table string) (restore func()) {
	copied := pgtest.Name()
	pgtest.Exec(t, database, "CREATE TABLE "+copied+" AS TABLE "+table)
	return func() {
		pgtest.Exec(t, database, "LOCK TABLE "+table+"; DELETE FROM plughost_values WHERE key LIKE 'spent/%'; DELETE FROM "+table+
			"; INSERT INTO "+table+" OVERRIDING SYSTEM VALUE TABLE "+copied)
	}
}

func hasSpent(h *rig.Host, part string) bool {
	text, _ := os.ReadFile(h.Path(".plughost/spent.json"))
	return strings.Contains(string(text), part)
}
