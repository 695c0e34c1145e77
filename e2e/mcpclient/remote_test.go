package mcpclient

import (
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const adasToken = "the-token-of-ada"

func TestRelayThroughAProxyThatPassesNoUpgrade(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		h := rig.New(t, kit)
		h.Set("callers.ada", M{"token": adasToken, "self_approve": true})
		h.Start()
		afar, proxy := h.BehindProxy(adasToken)
		c := connect(t, afar, way{revision: revision, stdio: true, elicits: true})
		expectResults(t, c)
		expectProgress(t, h, c)
		expectCancellation(t, h, c)
		c.call("kit__wipe", nil)
		rig.Equal(t, "questions", len(c.seen().Questions), 1)

		proxy.CloseClientConnections()
		h.Until("the client is told to list again", func() bool { return c.seen().Changes.Tools == 1 })
		h.Set("callers.ada", M{"token": adasToken, "tools": []string{"kit/say"}})
		h.Until("the client hears of its new list", func() bool { return c.seen().Changes.Tools == 2 })
		rig.Equal(t, "its tools", c.tools(""), []string{"kit__say"})

		h.Stop()
		h.Start("--listen", strings.TrimPrefix(h.URL, "http://"))
		h.Until("the client hears of the new host", func() bool { return c.seen().Changes.Tools == 3 })
		c.call("kit__say", M{"text": "again"})

		h.Set("callers.ada", M{"token": "another-token"})
		h.Until("the relay ends", func() bool { return strings.Contains(afar.Log(), "no longer takes this token") })
		rig.Lacks(t, afar.Exec("ls", "-A").Stdout, ".plughost")
	})
}

func TestACallersTokenNeverBecomesTheAdminsOfAnEmbeddedHost(t *testing.T) {
	t.Parallel()
	h := rig.New(t, kit)
	h.Set("callers.ada", M{"token": adasToken, "tools": []string{"kit/say"}})
	h.Env = append(h.Env, "PLUGHOST_TOKEN="+adasToken)
	c := connect(t, h, way{revision: oldRevision, stdio: true})
	rig.Equal(t, "its tools", c.tools(""), []string{"kit__say"})
	h.URL = strings.TrimSpace(h.Read(".plughost/url"))
	rig.Equal(t, "reading plugins", h.DoAs(adasToken, "GET", "/v1/plugins", nil).Status, http.StatusForbidden)

	h.Set("callers.ada", M{"token": "another-token"})
	h.Until("the relay ends", func() bool { return strings.Contains(h.Log(), "no longer takes this token") })
	rig.Contains(t, h.CLIFails("mcp"), "revoked")

	h.Write("config.yaml", "{}") // the last caller goes too
	rig.Contains(t, h.CLIFails("mcp"), "revoked")
	h.Start()
	rig.Contains(t, h.CLIFails("mcp"), "revoked")
	h.DoAs(adasToken, "GET", "/v1/caller", nil).Fails("unauthorized")

	h.Env = append(h.Env, "PLUGHOST_TOKEN="+callToken(h))
	h.Restart()
	h.DoAs(callToken(h), "GET", "/v1/journal", nil).Fails("denied")
}
