package fleet

import (
	"errors"
	"maps"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

// An mcpFleet is three hosts that have one server, and the way to their database.
type mcpFleet struct {
	*upstream
	a, b, c  *rig.Host
	database *pgtest.Proxy
}

func TestMCPClientsNeedNoStickyRouting(t *testing.T) {
	t.Parallel()
	database := pgtest.NewProxy(t, pgtest.URL(t))
	server := newUpstream(t)
	hosts := rig.NewFleetOn(t, database.URL, 3)
	for _, h := range hosts.Hosts {
		h.Set("callers", rig.M{"ada": rig.M{"token": mcpToken, "self_approve": true}, "bob": rig.M{"token": otherMCPToken}})
		server.put(h, "s")
	}
	hosts.Start()
	f := mcpFleet{server, hosts.Hosts[0], hosts.Hosts[1], hosts.Hosts[2], database}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a session", f.session}, {"a session's questions", f.sessionsQuestions}, {"stateless questions", f.statelessQuestions},
		{"subscriptions", f.subscriptions}, {"a host that is behind", f.hostBehind}, {"a restart", f.restart}, {"an outage", f.outage},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (f mcpFleet) session(t *testing.T) {
	c := beginSession(t, f.a)
	rig.Equal(t, "initialized", c.send(f.b, "POST", rig.M{"method": "notifications/initialized"}).StatusCode, http.StatusAccepted)
	rig.Contains(t, c.call(f.b, "log").all(), "logged")
	ping := func(c mcpClient, h *rig.Host) int { return c.request(h, "ping", rig.M{}).StatusCode }
	rig.Equal(t, "another caller", ping(mcpClient{t, otherMCPToken, c.session}, f.b), http.StatusNotFound)
	rig.Equal(t, "an id that was changed", ping(mcpClient{t, mcpToken, "x" + c.session}, f.b), http.StatusNotFound)

	c.request(f.a, "logging/setLevel", rig.M{"level": "error"}).until(`"result"`)
	for _, h := range []*rig.Host{f.b, f.c} { // one knew the session before
		h.Until("the level holds", func() bool { return strings.Contains(c.call(h, "log").all(), "alarm") })
		rig.Lacks(t, c.call(h, "log").all(), "chatter")
	}

	c.call(f.a, "link").until(linkedURI)
	c.request(f.b, "resources/read", rig.M{"uri": linkedURI}).until("its text")

	ended := background(t, func() { c.call(f.a, "linger").all() })
	f.a.Until("the call runs", func() bool { return f.lingering.Load() == 1 })
	c.send(f.b, "POST", rig.M{"method": "notifications/cancelled", "params": rig.M{"requestId": 1}})
	f.a.Until("the call is cancelled", func() bool { return f.lingering.Load() == 0 })
	ended()

	stream := c.send(f.c, "GET", nil)
	rig.Equal(t, "ending it", c.send(f.a, "DELETE", nil).StatusCode, http.StatusNoContent)
	stream.all()
	f.b.Until("the session has ended", func() bool { return ping(c, f.b) == http.StatusNotFound })
}

func (f mcpFleet) sessionsQuestions(t *testing.T) {
	c, before := beginSession(t, f.c), f.wipes.Load()
	// Each answer arrives at the host that waits for the other.
	atA, atB := c.call(f.a, "wipe"), c.call(f.b, "wipe")
	yes, no := atA.question("accept"), atB.question("decline")
	rig.Equal(t, "an answer", c.send(f.b, "POST", yes).StatusCode, http.StatusAccepted)
	rig.Contains(t, atA.all(), "wiped")
	c.send(f.a, "POST", no)
	rig.Contains(t, atB.all(), "not approved")
	rig.Equal(t, "runs", f.wipes.Load(), before+1)

	asked := c.call(f.a, "ask")
	c.send(f.c, "POST", asked.question("accept"))
	rig.Contains(t, asked.all(), "heard accept")
}

func (f mcpFleet) statelessQuestions(t *testing.T) {
	c, before := mcpClient{t: t, token: mcpToken}, f.wipes.Load()
	retry := c.call(f.a, "wipe").retry(rig.M{"name": "s__wipe"})
	rig.Contains(t, mcpClient{t: t, token: otherMCPToken}.request(f.b, "tools/call", retry).all(), "expired or been used")
	rig.Contains(t, c.request(f.b, "tools/call", retry).all(), "wiped")
	for _, h := range []*rig.Host{f.a, f.c} {
		rig.Contains(t, c.request(h, "tools/call", retry).all(), "expired or been used")
	}
	rig.Equal(t, "runs", f.wipes.Load(), before+1)

	rig.Contains(t, c.request(f.c, "tools/call", c.call(f.b, "ask").retry(rig.M{"name": "s__ask"})).all(), "heard accept")
}

func (f mcpFleet) subscriptions(t *testing.T) {
	c := beginSession(t, f.a)
	stream := c.send(f.b, "GET", nil)
	c.request(f.a, "resources/subscribe", rig.M{"uri": followedURI}).until(`"result"`)
	stream.until("resources/updated") // its host has taken the subscription up
	f.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: followedURI})
	stream.until(followedURI)

	stream.Body.Close()
	c.send(f.c, "GET", nil).until(followedURI)
	c.request(f.a, "resources/unsubscribe", rig.M{"uri": followedURI}).until(`"result"`)
	f.a.Until("no host is subscribed", func() bool { return f.subscribers.Load() == 0 })
}

func (f mcpFleet) hostBehind(t *testing.T) {
	c := beginSession(t, f.a)
	stream := c.send(f.a, "GET", nil)
	stream.until("resources/list_changed") // the last of those that it begins with
	f.put(f.a, "late")
	stream.until("tools/list_changed")
	rig.Lacks(t, c.request(f.b, "tools/list", rig.M{}).all(), "late__log")
	f.put(f.b, "late")
	stream.until("tools/list_changed")
	rig.Contains(t, c.request(f.b, "tools/list", rig.M{}).all(), "late__log")
}

func (f mcpFleet) restart(t *testing.T) {
	old, stateless, before := beginSession(t, f.a), mcpClient{t: t, token: mcpToken}, f.wipes.Load()
	stream := old.send(f.a, "GET", nil)
	listen := stateless.request(f.a, "subscriptions/listen", rig.M{"notifications": rig.M{"toolsListChanged": true, "resourceSubscriptions": []string{followedURI}}})
	streamID, listenID := strings.TrimPrefix(stream.until("id: "), "id: "), strings.TrimPrefix(listen.until("id: "), "id: ")
	asked := old.call(f.a, "wipe")
	yes := asked.question("accept")
	moved := stateless.call(f.a, "wipe").retry(rig.M{"name": "s__wipe"})
	slow := rig.M{"name": "s__wipe", "arguments": rig.M{"wait": true}}
	slow = stateless.request(f.a, "tools/call", slow).retry(slow)
	forwarded := background(t, func() { rig.Contains(t, stateless.request(f.c, "tools/call", slow).all(), "wiped") })
	f.a.Until("the forwarded call runs", func() bool { return f.wipes.Load() == before+1 })

	f.a.Signal(syscall.SIGTERM)
	f.c.Signal(syscall.SIGTERM) // it only passes a reply on
	stream.all()
	rig.Lacks(t, listen.all(), `"result"`)
	rig.Equal(t, "a call that comes too late", old.call(f.a, "log").StatusCode, http.StatusServiceUnavailable)
	old.send(f.b, "POST", yes)
	rig.Contains(t, asked.all(), "wiped")
	f.release <- struct{}{}
	forwarded()
	rig.Equal(t, "how the hosts ended", errors.Join(f.a.Wait(), f.c.Wait()), nil)
	f.c.Start()

	old.send(f.b, "GET", nil, "Last-Event-ID", streamID).until("tools/list_changed")
	listen = stateless.send(f.b, "GET", nil, "Last-Event-ID", listenID)
	listen.until("tools/list_changed")
	listen.until("resources/updated")

	other := maps.Clone(moved)
	other["arguments"] = rig.M{"all": true}
	rig.Contains(t, stateless.request(f.c, "tools/call", other).all(), "expired or been used")
	restore := backUp(t, f.database.URL, "plughost_values")
	rig.Contains(t, stateless.request(f.c, "tools/call", moved).all(), "wiped")
	rig.Contains(t, stateless.request(f.b, "tools/call", moved).all(), "expired or been used")
	f.b.Until("it knows that the confirmation is used", func() bool { return hasSpent(f.b, "confirmation") })
	restore()
	rig.Contains(t, stateless.request(f.b, "tools/call", moved).all(), "expired or been used")
	rig.Equal(t, "runs", f.wipes.Load(), before+3)
}

func (f mcpFleet) outage(t *testing.T) {
	old := beginSession(t, f.b)
	f.database.Cut()
	f.a.Launch()
	f.a.Until("its server is back", func() bool { return f.a.Do("POST", "/v1/tools/s/log", nil).Status == http.StatusOK })
	fresh := beginSession(t, f.a)
	for _, h := range []*rig.Host{f.a, f.c} {
		for _, c := range []mcpClient{old, fresh, {t: t, token: mcpToken}} {
			rig.Contains(t, c.call(h, "log").all(), "logged")
		}
	}
	rig.Contains(t, old.request(f.a, "resources/subscribe", rig.M{"uri": followedURI}).all(), "unavailable", "database")
	rig.Contains(t, old.call(f.a, "wipe").all(), "unavailable", "database")
	old.request(f.a, "logging/setLevel", rig.M{"level": "error"}).until(`"result"`)

	f.database.Mend()
	f.c.Until("the level holds", func() bool { return strings.Contains(old.call(f.c, "log").all(), "alarm") })
}
