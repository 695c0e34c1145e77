package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/certificates"
)

func TestTLSFollowsItsCertificate(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"})
	h.Put(rig.Plugin{Name: "nosy", Manifest: rig.M{"permissions": rig.M{"read": []string{h.Path("tls")}}}})
	first, second := certificates.New(t, "first.test", time.Hour), certificates.New(t, "localhost", time.Hour)
	h.Write("tls/cert.pem", first.Cert)
	h.Write("tls/key.pem", second.Key)
	h.Set("admin.tls", rig.M{"cert": "tls/cert.pem", "key": "tls/key.pem"})
	rig.Contains(t, h.CLIFails("serve", "--listen", "127.0.0.1:0"), "admin.tls", "tls/key.pem")
	h.Write("tls/key.pem", first.Key)
	h.Launch()
	address := strings.TrimPrefix(h.URL, "http://")
	trusting := func(pair certificates.Pair, name string) func() bool {
		config := &tls.Config{ServerName: name, RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM([]byte(pair.Cert))
		web := &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
		t.Cleanup(web.CloseIdleConnections)
		return func() bool {
			request, _ := http.NewRequest(http.MethodHead, "https://"+address+"/healthz", nil)
			request.Host = name
			response, err := web.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		}
	}
	listed := func(text string) {
		t.Helper()
		h.Until("the list says "+text, func() bool { return strings.Contains(h.CLI("list"), text) })
	}
	early := trusting(first, "first.test")
	rig.Equal(t, "the first certificate serves", early(), true)
	listed("contains the host's private file")

	h.Write("tls/cert.pem", second.Cert)
	h.Until("the mismatch is logged", func() bool { return strings.Contains(h.Log(), "not a certificate and its key") })
	listed("The certificate needs attention")
	rig.Equal(t, "the first serves on", trusting(first, "first.test")(), true)

	h.Write("tls/other.key", second.Key)
	h.Set("admin.tls", rig.M{"cert": "tls/cert.pem", "key": "tls/other.key"})
	h.Until("the second is in force", func() bool { return strings.Contains(h.Log(), "certificate renewed") })
	rig.Equal(t, "the second serves", trusting(second, "localhost")(), true)
	rig.Equal(t, "an early connection goes on", early(), true)
	rig.Lacks(t, h.CLI("list"), "needs attention")
	rig.Contains(t, h.CLI("ui"), strings.Replace(address, "127.0.0.1", "https://localhost", 1)+"/#code=")
	rig.Contains(t, h.Exec("sh", "-c", `echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' | plughost mcp`).Text(), `"result":{}`)

	h.Set("admin.tls", nil)
	listed("not yet in force: admin.tls")
	h.Restart()
	h.CLI("list")
}

func TestATeamWorksFromAfar(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Tools: []rig.M{{"name": "wipe", "risk": "high"}}, Code: `def wipe(ctx, args): return "wiped"`})
	rig.Equal(t, "a token for admin", h.Exec(rig.Program(t), "token", "admin").Exit, 2)
	enrol := func(args ...string) (token, lines string) {
		made := h.Exec(rig.Program(t), append([]string{"token"}, args...)...)
		return regexp.MustCompile(`[A-Z2-7]{26}`).FindString(made.Stderr), made.Stdout
	}
	callerToken, callerLines := enrol("007")
	approverToken, approverLines := enrol("oncall", "--role", "approver")
	h.Write("config.yaml", h.Read("config.yaml")+callerLines+strings.TrimPrefix(approverLines, "callers:\n"))
	h.Until("the tokens work", func() bool { return h.DoAs(approverToken, "GET", "/v1/caller", nil).Status == http.StatusOK })
	rig.Contains(t, h.CLIFails("list", "--host", h.URL), "put your token in PLUGHOST_TOKEN") // and not the folder's

	caller, _ := h.BehindProxy(callerToken)
	approver := h.Afar(h.URL, approverToken)
	wipe := []string{"call", "a/wipe", `{"path": "\u001b[2J\u202e\u200b\udb40\udc41` + strings.Repeat("x", 5000) + `end"}`}
	id := regexp.MustCompile(`plughost approve (\w+)" by .*repeat this command`).FindStringSubmatch(caller.CLIFails(wipe...))[1]
	rig.Contains(t, approver.CLI("approvals"), id, "007", "a/wipe", `"\u001b[2J\u202e\u200b\udb40\udc41`+strings.Repeat("x", 5000)+`end"`)
	rig.Contains(t, caller.CLIFails("approve", id), "needs the role approver")
	rig.Contains(t, approver.CLI("approve", id), "approved by oncall")
	rig.Contains(t, caller.CLI(wipe...), "wiped")
	rig.Contains(t, approver.CLI("ui"), h.URL+"/#code=")
	rig.Contains(t, approver.CLIFails("list", "--state", ".plughost"), "works on this machine", "no host is running")
	rig.Equal(t, "serve with the flag", approver.Exec(rig.Program(t), "serve", "--host", h.URL).Exit, 2)

	h.Env = append(h.Env, "PLUGHOST_TOKEN="+approverToken, "PLUGHOST_HOST=not a URL") // as in a shell that is set up for --host
	h.Restart()
	approver = h.Afar(h.URL, approverToken)
	h.Edit("config.yaml", strings.TrimPrefix(approverLines, "callers:\n"), "")
	h.Until("the token is revoked", func() bool { return h.DoAs(approverToken, "GET", "/v1/caller", nil).Status == http.StatusUnauthorized })

	h.Stop()
	rig.Contains(t, approver.CLIFails("logout", "a"), "cannot reach") // and does not turn to a state folder
	rig.Lacks(t, approver.Exec("ls", "-A").Stdout, ".plughost")
}
