package deploy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/manifest"
)

func plugin(name string, needs ...string) Plugin {
	p := Plugin{Upload: host.Upload{Name: name}, Dir: "team/" + name, manifest: &manifest.Manifest{}}
	for _, need := range needs {
		p.manifest.Needs = append(p.manifest.Needs, depgraph.Need{Name: need})
	}
	return p
}

func TestAHostsPathsBecomeThoseOfTheFolder(t *testing.T) {
	for text, want := range map[string]string{
		"/var/lib/plughost/deployed/tax/config.json: bad":             "team/tax/config.json: bad",
		`File "/Users/Ann Lee/.plughost/deployed/tax/a.py", line 1`:   `File "team/tax/a.py", line 1`,
		"at rate (file:///state/deployed/tax/a.mjs:3:1)":              "at rate (team/tax/a.mjs:3:1)",
		"/usr/bin/python3 failed in /state/deployed/tax.":             "/usr/bin/python3 failed in team/tax.",
		"/state/deployed/tax-2/a.py and https://a.test/deployed/tax/": "/state/deployed/tax-2/a.py and https://a.test/deployed/tax/",
	} {
		if got := localPaths(text, []Plugin{plugin("tax")}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatAProxyDoesToADeployment(t *testing.T) {
	for want, proxy := range map[string]http.HandlerFunc{
		"client_max_body_size\nthis deployment has 2.0 MiB": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) },
		"see that the host runs\n" + unknownOutcome:         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"before it had answered\n" + unknownOutcome: func(w http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			io.WriteString(w, "{}\n"+`{"stage": "proving"}`+"\n"+`{"plugins": [`)
		},
	} {
		web := httptest.NewServer(proxy)
		large := plugin("tax")
		large.Archive = make([]byte, 3<<19)
		_, err := Send(t.Context(), client.At(web.URL, "token"), []Plugin{large}, host.DeployOptions{Progress: func(inspect.Progress) {}})
		if web.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestThirtyHostsTakeAFewLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress := NewProgress(terminal.NewPrinter(&out), nil)
		say := func(from, to int, stage inspect.Stage, detail string) {
			for i := from; i <= to; i++ {
				progress.Add(inspect.Progress{Host: fmt.Sprintf("w%02d", i), Plugin: "tax", Version: "2", Stage: stage, Detail: detail})
			}
		}
		say(1, 1, inspect.Proving, "")
		say(1, 1, inspect.Proving, "building")
		say(1, 1, inspect.Proved, "")
		say(2, 30, inspect.Following, "")
		say(1, 28, inspect.Serving, "")
		say(29, 29, inspect.Following, "building: 1 of 9")
		say(30, 30, inspect.Following, "building: 2 of 9")
		time.Sleep(remindAfter + time.Second)
		say(30, 30, inspect.Following, "building: 9 of 9")
		time.Sleep(time.Second)
		say(29, 30, inspect.Stuck, "told at the end")
		progress.Close()
		const want = `tax 2  proving    w01
tax 2  proved     w01
tax 2  serving    w01, w02, w03 and 25 more
tax 2  following  w29, w30: building
tax 2  following  w29, w30: building
tax 2  stuck      w29, w30
`
		if out.String() != want {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	})
}

func TestTheBacklogKeepsNoPluginWaitingForAnother(t *testing.T) {
	b, now := backlog{}, time.Now()
	save := func(plugins ...Plugin) {
		for _, p := range plugins {
			b.add(content{Plugin: p})
		}
	}
	// try expects the next deployment, and ends it with err.
	try := func(want string, err error) {
		t.Helper()
		var names []string
		batch := b.next(now)
		for _, s := range batch {
			names = append(names, s.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Fatalf("the next deployment is %q, want %q", got, want)
		}
		if err == nil {
			b.succeeded(batch)
		} else {
			b.failed(batch, err, now)
		}
	}
	refusalOf := func(name string) error { return &client.Refusal{Cause: host.Error{Code: host.Conflict, Plugin: name}} }

	save(plugin("base"), plugin("broken"), plugin("top", "base"))
	try("base broken top", errors.New("no host"))
	try("", nil)
	now = now.Add(firstPause)
	try("base broken top", refusalOf("broken"))
	try("base top", nil)
	try("", nil)

	save(plugin("base")) // it breaks the top that serves
	try("base", refusalOf("base"))
	save(plugin("top", "base"))
	try("top base", nil)

	save(plugin("base"), plugin("top", "base")) // top asks for a base that is not there
	try("base top", refusalOf("base"))
	try("base", nil)
	try("top", refusalOf("base"))
	try("", nil)

	save(plugin("a"), plugin("b"))
	try("a b", refusalOf(""))
	try("a", refusalOf(""))
	try("b", nil)
	try("", nil)
}
