package dashboard_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing/fstest"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server"
)

func handlesManyBelowAPrefix(b tab) {
	folders := fstest.MapFS{}
	for i := range 1000 {
		var needs string
		switch {
		case i == 0:
		case i <= 150:
			needs = `"dependencies": ["p000"],`
		case i <= 200: // a chain of 50
			needs = fmt.Sprintf(`"dependencies": ["p%03d"],`, i-1)
		case i < 210:
			needs = `"optional_dependencies": ["p000"],`
		case i%10 > 0:
			needs = fmt.Sprintf(`"dependencies": ["p%03d"],`, i-i%10)
		}
		const manifest = `{"name": "p%03d", "version": "1.0.0", %s "command": ["true"], "lazy": true, "events": ["tick"]}`
		folders[fmt.Sprintf("p%03d/manifest.json", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, manifest, i, needs)}
	}
	dir := b.TempDir()
	if err := os.CopyFS(dir, folders); err != nil {
		b.Fatal(err)
	}
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{dir}, ManualScan: true}})
	if err != nil {
		b.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/ops/plugins/", http.StripPrefix("/ops/plugins", server.New(h, server.Options{Tokens: []string{"the-token"}})))
	web := httptest.NewServer(mux)
	defer web.Close()
	defer h.Close(context.Background())
	if err := h.Settle(b.Context()); err != nil {
		b.Fatal(err)
	}

	b.open(web.URL + "/ops/plugins")
	b.shows("#view", "Sign in to see this host")
	b.press("Sign in")
	b.fill("dialog input", "wrong\r")
	b.shows("[role=alert]", "not one of this host's")
	b.fill("dialog input", "the-token\r")
	b.shows("#view", "100 of 1,000")
	b.filter("p987")
	b.count("tbody tr", 1)
	b.visit("#/graph")
	b.count(".node", 1000)
	b.filter("p980")
	b.count(".node", 10)
	b.shows(".graph [aria-current]", "p980")
	b.shows(".heading", "9 plugins would stop")

	b.filter("p000")
	b.shows(".heading", "p000", "200 plugins would stop with it: 150 directly and 50 through others")
	b.until(`new Set([...document.querySelectorAll('[data-key="Needed by"] .node')].map(a => a.href)).size === 200`)
	b.count(`[data-key="Can do without it"] .node`, 9)
	b.count(".node", 209)
	b.fitsAPhone()
	b.until(`["h1", ".node"].every(each => document.querySelector(each).getBoundingClientRect().bottom < innerHeight)`)
	b.pressIn(".outline", "p150 50 would stop")
	b.shows(".heading", "p150", "50 plugins would stop")

	b.visit("#/events?q=p987")
	b.shows(".chain", "1,000 hooks", "p987")
	b.requestsOnlyBelow(web.URL + "/ops/plugins/")
}
