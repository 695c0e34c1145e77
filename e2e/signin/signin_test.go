package signin

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"sync"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const command = "run `plughost login tracker`"

// step runs one part of a story, which builds on those before it.
func step(t *testing.T, name string, run func()) {
	t.Helper()
	t.Log(name)
	run()
}

func TestASignInFromFirstToLast(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s, h := newService(t, i), rig.New(t)
	put(h, "tracker", "1.0.0", M{"url": s.URL + "/mcp?team=a"})
	h.Write("plugins/tracker/examples.json", `[{"tool": "read"}]`)
	h.Start()
	var printed string
	refreshes := func() int { return len(i.granted("refresh_token")) }

	step(t, "blocked until the first sign-in", func() {
		rig.Contains(t, h.InState("tracker", "blocked").Error, command)
		h.Call("tracker/read", nil).Fails("unavailable", "is blocked", command)
		l := beginLogin(t, h, "tracker")
		rig.Equal(t, "the resource", l.page.Query().Get("resource"), s.URL+"/mcp")
		rig.Equal(t, "the scopes", scopesIn(l.page.Query()), "offline_access read")
		l.open(l.page.Query().Get("redirect_uri")+"?code=forged&state=guessed", http.StatusBadRequest)
		l.open(l.browse(), http.StatusOK)
		printed += l.wait(0)
		rig.Contains(t, printed, "tracker 1.0.0 is active")
		h.Call("tracker/read", nil).OK()
		h.Call("tracker/blab", nil).Fails("tool_error", "you sent Bearer [redacted]")
	})
	step(t, "calls and a second process refresh at once", func() {
		s.refuseToken()
		ran, refusals := s.ran.Load(), s.refusals.Load()
		i.gate.Lock()
		var all sync.WaitGroup
		replies := make([]rig.Reply, 4)
		for n := range replies {
			all.Go(func() { replies[n] = h.Call("tracker/read", nil) })
		}
		h.Until("all calls are refused", func() bool { return s.refusals.Load() >= refusals+4 && i.waiting.Load() > 0 })
		var tested rig.Output
		all.Go(func() { tested = h.Exec(rig.Program(t), "test", "plugins/tracker") })
		h.Until("the other process is refused", func() bool { return s.refusals.Load() >= refusals+5 })
		i.gate.Unlock()
		all.Wait()
		for _, reply := range replies {
			reply.OK()
		}
		rig.Contains(t, tested.Text(), "1 of 1 passed")
		rig.Equal(t, "refreshes", refreshes(), 1)
		rig.Equal(t, "calls run", s.ran.Load()-ran, 5)
	})
	step(t, "the two versions of a reload refresh at once", func() {
		s.refuseToken()
		refusals := s.refusals.Load()
		i.gate.Lock()
		called := make(chan rig.Reply)
		go func() { called <- h.Call("tracker/read", nil) }()
		put(h, "tracker", "2.0.0", M{"url": s.URL + "/mcp?team=a"})
		h.Until("both are refused", func() bool { return s.refusals.Load() >= refusals+2 })
		i.gate.Unlock()
		(<-called).OK()
		h.Serving("tracker", "2.0.0")
		rig.Equal(t, "refreshes", refreshes(), 2)
	})
	step(t, "the rotated token outlasts a kill", func() {
		rotated := i.last()
		if rotated.Refresh == rotated.asked.Get("refresh_token") {
			t.Fatal("the issuer did not rotate")
		}
		h.Kill()
		s.refuseToken()
		h.Start()
		h.Call("tracker/read", nil).OK()
		rig.Equal(t, "the refresh token spent", i.last().asked.Get("refresh_token"), rotated.Refresh)
	})
	step(t, "an issuer that is away costs calls, and not the sign-in", func() {
		s.refuseToken()
		i.away.Store(true)
		h.Call("tracker/read", nil).Fails("unavailable", "cannot be renewed for now", "502")
		i.away.Store(false)
		h.Call("tracker/read", nil).OK()
	})
	step(t, "a revocation on probation blocks, and rolls nothing back", func() {
		put(h, "tracker", "3.0.0", M{"url": s.URL + "/mcp?team=a"})
		h.Serving("tracker", "3.0.0")
		i.revoke()
		h.Call("tracker/read", nil).Fails("unavailable", "invalid_grant", command)
		for range 3 {
			h.Call("tracker/read", nil).Fails("unavailable", command)
		}
		status := h.InState("tracker", "blocked")
		rig.Contains(t, status.Error, command)
		rig.Equal(t, "version and pin", []any{status.Version, status.Pinned}, []any{"3.0.0", false})
		rig.Contains(t, h.Do("GET", "/v1/plugins/tracker", nil).Body, `"crashes":0`)
	})
	step(t, "a pasted redirect", func() {
		l := beginLogin(t, h, "tracker")
		l.paste(l.page.String())
		l.paste("  " + l.browse())
		printed += l.wait(0)
		rig.Contains(t, l.printed, "paste it again", "tracker 3.0.0 is active")
	})
	step(t, "a tool that needs another scope", func() {
		h.Call("tracker/write", nil).Fails("unavailable", `the scopes ["write"]`, command)
		h.Call("tracker/read", nil).OK()
		printed += signIn(t, h, "tracker")
		h.Call("tracker/write", nil).OK()
		h.Call("tracker/read", nil).OK()
	})
	step(t, "a server that refuses a good token for a moment", func() {
		s.closed.Store(true)
		h.Call("tracker/read", nil).Fails("unavailable", "refuses its token")
		s.closed.Store(false)
		h.Call("tracker/read", nil).OK()
		s.refuseToken()
		h.Call("tracker/read", nil).OK()
	})
	step(t, "the tokens are private", func() {
		i.expectNoLeak(h, printed, h.CLI("logs", "tracker"), h.CLI("show", "tracker"))
		must(t, filepath.WalkDir(h.Path(".plughost/sign-ins"), func(path string, entry fs.DirEntry, err error) error {
			if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		}))
	})
	step(t, "logout", func() {
		rig.Contains(t, h.CLI("logout", "tracker"), "signed out")
		rig.Equal(t, "the state", h.Status("tracker").State, "blocked")
		rig.Equal(t, "files with the token", h.Exec("grep", "-rlF", "-e", i.last().Refresh, ".plughost").Stdout, "")
		rig.Contains(t, h.CLIFails("logout", "trackr"), `did you mean "tracker"`)
	})
}

func TestASecondSignInHoldsUpNoCallAndBreaksNone(t *testing.T) {
	t.Parallel()
	s, h := newService(t, newIssuer(t)), rig.New(t)
	put(h, "tracker", "1.0.0", M{"url": s.URL + "/sessions", "revision": "2025-11-25"})
	h.Start()
	afar, _ := h.BehindProxy(h.Token)
	signIn(t, afar, "tracker")
	held := make(chan rig.Reply)
	go func() { held <- h.Call("tracker/hold", nil) }()
	h.Until("a long call runs", func() bool { return s.ran.Load() > 0 })
	signIn(t, h, "tracker")
	h.Call("tracker/read", nil).OK()
	rig.Equal(t, "tokens in use", len(s.tokensAt("/sessions")), 2)
	close(s.release)
	(<-held).OK()
}

func TestATokenGoesOnlyToItsServer(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s, other, h := newService(t, i), newService(t, i), rig.New(t)
	put(h, "tracker", "1.0.0", M{"url": s.URL + "/mpc"})
	rig.Contains(t, h.CLIFails("login", "tracker"), "404", "check the path")
	put(h, "tracker", "1.0.0", M{"url": s.URL + "/mcp"})

	step(t, "a sign-in with no host, and no state folder yet", func() {
		rig.Contains(t, signIn(t, h, "tracker"), "tracker is signed in; no host is running")
		h.Start()
		h.Call("tracker/read", nil).OK()
	})
	step(t, "a redirect", func() {
		for _, to := range []string{other.URL + "/mcp", s.URL + "/tenant"} {
			s.redirect.Store(&to)
			h.Call("tracker/read", nil).Fails("unavailable", "redirect")
		}
		s.redirect.Store(nil)
	})
	step(t, "an edit that needs a new sign-in leaves the old version serving", func() {
		for n, server := range []M{{"url": s.URL + "/tenant"}, {"url": s.URL + "/mcp", "oauth": M{"scopes": []string{"write"}}}, {"url": other.URL + "/mcp"}} {
			put(h, "tracker", "2.0."+string(rune('0'+n)), server)
			rig.Contains(t, h.CLIFails("reload", "tracker"), command)
			rig.Equal(t, "the version", h.Refused("tracker", command).Version, "1.0.0")
			h.Call("tracker/read", nil).OK()
		}
		rig.Equal(t, "tokens elsewhere", len(other.tokensAt("/mcp"))+len(s.tokensAt("/tenant")), 0)
	})
	step(t, "the sign-in lets the edit in, and a rollback finds its own", func() {
		first := i.last().Access
		rig.Contains(t, signIn(t, h, "tracker"), "tracker 2.0.2 is active")
		h.Call("tracker/read", nil).OK()
		h.CLI("rollback", "tracker")
		h.Call("tracker/read", nil).OK()
		rig.Equal(t, "the tokens at the first server", s.tokensAt("/mcp"), []string{first})
		rig.Equal(t, "the tokens at the second", other.tokensAt("/mcp"), []string{i.last().Access})
	})
	step(t, "a logout with no host", func() {
		h.Stop()
		h.CLI("logout", "tracker")
		h.Start()
		h.InState("tracker", "blocked")
	})
}
