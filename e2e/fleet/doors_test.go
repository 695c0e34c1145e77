package fleet

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestRequestsThatBelongTogetherMayReachDifferentHosts(t *testing.T) {
	t.Parallel()
	line := pgtest.NewProxy(t, pgtest.URL(t))
	f, model := rig.NewFleetOn(t, line.URL, 2), modelserver.Start(t, modelserver.Say("Hello"), modelserver.CallThenRepeat(`files__shred {"path": "a"}`))
	for _, h := range f.Hosts {
		h.Put(rig.Plugin{Name: "files", Tools: []rig.M{{"name": "shred", "risk": "high"}, {"name": "count"}}, Code: `
def shred(ctx, args):
    return "gone"

def count(ctx, args):
    return 1`})
		h.Set("models.scripted", rig.M{"base_url": model.URL})
		h.Set("callers.ann", rig.M{"token": "ann-token", "rate": "5/h"})
		h.Set("callers.bob", rig.M{"token": "bob-token", "role": "admin", "self_approve": true})
	}
	f.Start()
	first, second, front := f.Hosts[0], f.Hosts[1], f.Front()
	field := func(reply rig.Reply) (fields struct {
		Code, Token  string
		Confirmation struct{ ID string }
	}) {
		json.Unmarshal([]byte(reply.Body), &fields)
		return fields
	}

	t.Log("a conversation, with a confirmation in its stream")
	output := front.Exec("sh", "-c", `printf 'hi\ntidy up\ny\n' | plughost run`)
	rig.Contains(t, output.Stdout, "Hello\n", "gone\n")
	rig.Equal(t, "history", model.Requests()[2].Contents("user"), []string{"hi", "tidy up"})

	t.Log("a call's confirmation")
	answerAt := "/v1/confirmations/" + field(first.Do("POST", "/v1/tools/files/shred?confirm=ask", nil)).Confirmation.ID
	second.DoAs("bob-token", "POST", answerAt, rig.M{"approve": true}).Fails("not_found")
	rig.Contains(t, second.Do("POST", answerAt, rig.M{"approve": true}).Body, `"result":"gone"`)
	second.Do("POST", answerAt, rig.M{"approve": true}).Fails("not_found")

	t.Log("a rate")
	for range 5 {
		first.DoAs("ann-token", "POST", "/v1/tools/files/count", nil).OK()
	}
	allowed := 0
	second.Until("the other host refuses", func() bool {
		allowed++
		return second.DoAs("ann-token", "POST", "/v1/tools/files/count", nil).Status == http.StatusTooManyRequests
	})
	if allowed > 5 {
		t.Error("each host has the whole rate")
	}

	t.Log("a sign-in to the dashboard")
	code := rig.M{"code": field(first.DoAs(f.Token, "POST", "/v1/sign-in/code", nil)).Code}
	pass := field(second.DoAs("", "POST", "/v1/sign-in", code)).Token
	first.DoAs("", "POST", "/v1/sign-in", code).Fails("unauthorized", "has been used")
	first.DoAs(pass, "GET", "/v1/caller", nil).OK()
	first.DoAs("another-token", "GET", "/v1/caller", nil).Fails("unauthorized", "the same PLUGHOST_TOKEN")

	t.Log("an outage")
	line.Cut()
	first.DoAs(pass, "GET", "/v1/caller", nil).OK()
	first.DoAs("pass_unknown", "GET", "/v1/caller", nil).Fails("unavailable", "cannot look it up")
	first.Do("POST", "/v1/run", rig.M{"input": "hi", "session": "a"}).Fails("unavailable", "did not run")
	second.DoAs(pass, "DELETE", "/v1/sign-in", nil).Fails("unavailable", "has ended on this host")
	line.Mend()
	first.Until("the sign-out holds", func() bool { return first.DoAs(pass, "GET", "/v1/caller", nil).Status == http.StatusUnauthorized })
}
