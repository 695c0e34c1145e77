package agent_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

var shredder = rig.Plugin{Name: "files", Tools: []M{{"name": "shred", "risk": "high"}}, Code: `
def shred(ctx, args):
    note("shredded " + args["path"])
    return "gone"`}

func TestACallerApprovesExactlyOneCallAndGoesOn(t *testing.T) {
	h, model := withModel(t, modelserver.CallThenRepeat(`files__shred {"path": "a"}`, `files__shred {"path": "b"}`))
	h.Put(shredder)
	h.Start()
	callToken := strings.TrimSpace(h.Read(".plughost/call-token"))
	question := func(reply rig.Reply) (path, file string) {
		reply.Fails("confirmation_required")
		rig.Equal(t, "status", reply.Status, http.StatusPreconditionRequired)
		asked := read(t, reply).Confirmation
		return "/v1/run/" + asked.ID, asked.Args["path"].(string)
	}

	first, approved := question(h.DoAs(callToken, "POST", "/v1/run", M{"input": "tidy up"}))
	h.DoAs(callToken, "POST", first, M{"approve": true}).Fails("denied", "call token")
	h.Do("POST", first, M{}).Fails("invalid", "approve")
	rig.Equal(t, "calls before approval", len(h.Notes("shredded")), 0)

	second, _ := question(h.Do("POST", first, M{"approve": true}))
	h.Do("POST", first, M{"approve": true}).Fails("not_found")
	h.DoAs(callToken, "POST", second, M{"approve": false}).OK()
	rig.Equal(t, "calls", h.Notes("shredded"), []string{"files 1.0.0 shredded " + approved})
	rig.Equal(t, "model calls", len(model.Requests()), 2)
	rig.Contains(t, model.Requests()[1].Body, "gone", "not approved")

	question(h.Do("POST", "/v1/run", M{"input": "nobody answers this one"}))
	h.Stop()
}

func TestAConversationOnTheCommandLine(t *testing.T) {
	h, model := withModel(t, modelserver.Say("Hel", "lo \x1b[2J"), modelserver.CallThenRepeat(`files__shred {"path": "a"}`))
	h.Put(shredder)
	h.Start()
	output := h.Exec("sh", "-c", `printf 'hi\n\ntidy up\nn\nplease\ny\n' | plughost run`)
	rig.Equal(t, "exit", output.Exit, 0)
	rig.Contains(t, output.Stdout, "Hello \\u001b[2J\n", "not approved", "\ngone\n")
	rig.Contains(t, output.Stderr, "[files/shred]\n", `Run files/shred (high risk) with {"path":"a"}? [y/N]`)
	rig.Equal(t, "calls", len(h.Notes("shredded")), 1)
	rig.Equal(t, "history", model.Requests()[4].Contents("user"), []string{"hi", "tidy up", "please"})

	rig.Contains(t, h.CLIFails("run", "with nobody to ask"), "confirmation_required")
	h.Set("agents.trusted", M{"auto_approve": true})
	h.Until("the agent is known", func() bool {
		return h.Do("POST", "/v1/run", M{"input": "x", "agent": "trusted"}).Status == http.StatusOK
	})
	rig.Equal(t, "--json", h.Exec("sh", "-c", "echo tidy | plughost run - --agent trusted --json").Text(), "{\n  \"output\": \"gone\"\n}\n")
}

func TestBadRequestsAndAWrongKey(t *testing.T) {
	h, model := withModel(t, modelserver.Refuse(401, "", "sk-private is wrong"))
	h.Env = append(h.Env, "MODEL_KEY=sk-private")
	h.Set("models.scripted", M{"base_url": model.URL, "api_key": "${env:MODEL_KEY}"})
	h.Start()
	h.DoAs("", "POST", "/v1/run", M{"input": "hi"}).Fails("unauthorized")
	h.Do("POST", "/v1/run", M{"prompt": "hi"}).Fails("invalid", `"prompt"`, `"input"`)
	h.Do("POST", "/v1/run?stream=true", M{}).Fails("invalid", `"input"`)

	printed := h.CLIFails("run", "hi")
	rig.Contains(t, printed, "401", "[redacted] is wrong")
	rig.Equal(t, "the key sent", model.Requests()[0].HTTP.Header.Get("Authorization"), "Bearer sk-private")
	rig.Equal(t, "the key is shown", strings.Contains(printed+h.Log(), "sk-private"), false)
}

func TestHangingUpCancelsATaskAndStoppingDoesNot(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	h, _ := withModel(t, func(_ http.ResponseWriter, r modelserver.Request) {
		hangUp()
		<-r.HTTP.Context().Done()
		close(cancelled)
	}, modelserver.Call(`a__hold {"gate": "g"}`), modelserver.CallThenRepeat(), modelserver.Repeat)
	h.Put(rig.Plugin{Name: "a"})
	h.Start()
	request, _ := http.NewRequestWithContext(ctx, "POST", h.URL+"/v1/run", strings.NewReader(`{"input": "hi"}`))
	request.Header.Set("Authorization", "Bearer "+h.Token)
	if _, err := http.DefaultClient.Do(request); err == nil {
		t.Fatal("the task was answered")
	}
	<-cancelled

	task := rig.Go(func() rig.Reply { return h.Do("POST", "/v1/run", M{"input": "hi"}) })
	h.Reached("g")
	h.Signal(syscall.SIGTERM)
	h.Until("the host is stopping", func() bool { return h.Read(".plughost/address") == "" })
	h.Open("g")
	rig.Contains(t, task.Wait().Body, `"output"`, "1.0.0")
	rig.Equal(t, "exit", h.Wait(), nil)
}

func TestShowGivesFeedback(t *testing.T) {
	t.Parallel()
	hooks := "def handle(ctx, event): pass\n"
	events := []string{"before_run", "after_run"}
	h := rig.Start(t,
		rig.Plugin{Name: "login", Manifest: M{"events": events, "priority": 5, "context": M{"writes": []string{"user"}}}, Code: hooks},
		rig.Plugin{Name: "late", Manifest: M{"events": events, "context": M{"reads": []string{"user"}}}, Code: hooks},
		rig.Plugin{
			Name: "early", Manifest: M{"events": events, "priority": 9, "context": M{"reads": []string{"user"}}},
			Tools: []M{{"name": "sad"}, {"name": "slow", "timeout": "20ms"}},
			Code:  hooks + "import plughost\ndef sad(ctx, args): raise plughost.ToolError('no')\ndef slow(ctx, args): time.sleep(0.2)",
		},
	)
	for range 3 {
		h.Call("early/sad", nil).Fails("tool_error")
		h.Call("early/slow", nil).Fails("timeout")
		h.Info("early")
	}
	shown := h.CLI("show", "early")
	for _, row := range []string{`info +3 +0 +0 .*s$`, `hold +0 .* unused$`, `sad +3 +3 +0 .*s +always failing$`, `slow +3 +3 +3 .* 20ms .* often slow, always failing$`} {
		if !regexp.MustCompile(`(?m)^tool +` + row).MatchString(shown) {
			t.Errorf("no row %s in:\n%s", row, shown)
		}
	}
	rig.Contains(t, shown, "user: written by login; read by early, late", `early reads "user" in before_run, before its writer login runs in before_run`)
	rig.Equal(t, "a warning for the late reader", strings.Contains(h.CLI("show", "late"), "Warning"), false)
}
