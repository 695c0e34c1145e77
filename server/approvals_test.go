package server_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/server"
)

// idIn returns the approval that a refusal names.
func (o *office) idIn(told string) string {
	o.Helper()
	found := regexp.MustCompile(`plughost approve (\w+)`).FindStringSubmatch(told)
	if found == nil {
		o.Fatalf("no approval was asked for: %s", told)
	}
	return found[1]
}

func (o *office) answer(approver, id string, approve bool) answer {
	o.Helper()
	return o.as(approver, "POST /v1/approvals/"+id, map[bool]string{true: `{"approve": true}`, false: `{"approve": false}`}[approve])
}

func TestAnApprovalIsGoodForExactlyThatCallOnce(t *testing.T) {
	o := newOffice(t)
	named := team()
	named["bob"] = server.Caller{}
	o.name(named)
	const args, reordered = `{"id": 9007199254740993, "key": "one", "do": "\u0072m <ø>"}`, `{"do":"rm <ø>","key":"one","id":9007199254740993}`
	for name, call := range o.doors() {
		id := o.idIn(call("ann", "crm/erase", args))
		if again := o.idIn(o.doors()["http"]("ann", "erase", reordered)); again != id {
			t.Errorf("%s: the same call asked twice", name)
		}
		o.as("vic", "GET /v1/approvals", "").want(200, id, `"caller":"ann"`, `"tool":"crm/erase"`, `"id":9007199254740993`, `"key":"[redacted]"`, `"rm <ø>"`)
		o.answer("pat", id, true).want(200, `"answered_by":"pat"`)
		o.answer("ada", id, false).want(409, "by pat")
		o.as("ann", "GET /v1/approvals/"+id, "").want(200, `"state":"approved"`)
		o.as("bob", "GET /v1/approvals/"+id, "").want(404)

		o.idIn(call("bob", "crm/erase", args))
		o.idIn(call("ann", "crm/erase", strings.Replace(args, "993", "992", 1)))
		o.idIn(call("ann", "crm/erase", strings.Replace(args, "one", "two", 1)))
		o.idIn(call("ann", "vault/burn", args))
		o.ran()
		var racers sync.WaitGroup
		for range 4 {
			racers.Go(func() { call("ann", "crm/erase", reordered) })
		}
		racers.Wait()
		o.ran("ann crm/erase")

		next := o.idIn(call("ann", "crm/erase", args))
		o.answer("pat", id, true).want(404)
		o.answer("pat", next, false).want(200)
		o.has(name, call("ann", "crm/erase", args), "pat refused to approve it")
		o.admin("GET /v1/journal?outcome=denied&last=1", "").want(200, next, `"by":"pat"`, "crm/erase that ann asked for", "was denied")
		o.ran()
	}
}

func TestNobodyApprovesTheirOwn(t *testing.T) {
	o := newOffice(t)
	named := team()
	named["sam"], named["kim"] = server.Caller{Role: "admin", SelfApprove: true}, server.Caller{Role: "approver", Tools: []string{"vault/*"}}
	o.name(named)
	asked := o.as("ada", "POST /v1/tools/crm/erase?confirm=true", "")
	asked.want(428, `"approval":{`)
	id := asked.field("id")
	o.answer("ada", id, true).want(403, "nobody approves their own")
	o.answer("kim", id, true).want(404)
	o.as("ada", "POST /v1/tools/crm/erase?confirm=ask", "").want(428, id)
	o.ran()

	o.answer("pat", id, true).want(200)
	named["pat"] = server.Caller{Role: "viewer"}
	o.name(named)
	o.as("ada", "GET /v1/approvals/"+id, "").want(404)
	o.as("ada", "POST /v1/tools/crm/erase", "").want(428)
	o.ran()

	// A confirmation is its caller's, since its answer gets the result.
	id = o.as("sam", "POST /v1/tools/crm/erase?confirm=ask", "").field("id")
	o.as("ann", "POST /v1/confirmations/"+id, `{"approve": false}`).want(404)
	o.as("ada", "POST /v1/confirmations/"+id, `{"approve": true}`).want(404)
	o.as("sam", "POST /v1/confirmations/"+id, `{"approve": true}`).want(200)
	o.ran("sam crm/erase")

	id = o.as("sam", "POST /v1/tools/crm/erase?confirm=ask", "").field("id")
	named["sam"] = server.Caller{Role: "admin"}
	o.name(named)
	o.as("sam", "POST /v1/confirmations/"+id, `{"approve": true}`).want(403, "nobody approves their own")
	o.ran()
}

func TestASkillIsStillOfferedAfterItsApproval(t *testing.T) {
	o := newOffice(t)
	o.withKit().withWiper()
	o.name(team())
	asked := o.as("ann", "POST /v1/run", `{"input": "call wiper__tidy {}", "session": "s"}`) // "wiper" is its keyword
	asked.want(428)
	o.as("ann", "POST /v1/run", `{"input": "approved", "session": "s"}`).want(200)
	o.has("what is offered then", o.model.Requests()[2].Offered(), "wiper__tidy")
}

func TestAHashedTokenIsMaskedOnceItIsUsed(t *testing.T) {
	o := newOffice(t)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(tokenOf("ann"))))
	o.must(o.access.Configure(server.AccessSettings{Callers: callers{"ann": {TokenSHA256: digest}}}))
	o.as("ann", "POST /v1/tools/crm/erase", `{"note": "`+tokenOf("ann")+`"}`).want(428)
	o.admin("GET /v1/approvals", "").want(200, `"note":"[redacted]"`)
}

func TestOnlySelfApproveAnswersThroughElicitation(t *testing.T) {
	o := newOffice(t)
	o.name(callers{"ann": {}, "sam": {SelfApprove: true}})
	agrees := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	for _, revision := range revisions() {
		for _, caller := range []string{"ann", "sam"} {
			session, err := o.connect(caller, revision, agrees)
			o.must(err)
			callOver(t.Context(), session, "crm__erase", "{}")
		}
		o.ran("sam crm/erase")
	}
	o.as("sam", "POST /v1/tools/crm/erase?confirm=true", "").want(428, `"approval"`)
}

func TestARunGoesOnAfterItsApproval(t *testing.T) {
	o := newOffice(t)
	o.name(team())
	const task = `{"input": "call crm__erase {}", "session": "s"}`
	asked := o.as("ann", "POST /v1/run", task)
	asked.want(428, `"approval":{`, `"output":"`)
	o.has("what the model read", o.model.Requests()[1].Last(), "Tell the user", "make the same call again")
	o.answer("pat", asked.field("id"), true).want(200)
	o.as("ann", "POST /v1/run", task).want(200)
	o.ran("ann crm/erase")
	o.has("the conversation", o.model.Requests()[2].Body, asked.field("id"))
}

func TestAnApprovedCallThatFailsIsNotRetried(t *testing.T) {
	o := newOffice(t)
	o.name(team())
	o.answer("pat", o.as("ann", "POST /v1/tools/crm/erase", `{"q": "fail"}`).field("id"), true).want(200)
	o.as("ann", "POST /v1/tools/crm/erase", `{"q": "fail"}`).want(422, "it failed")
	o.ran("ann crm/erase")
	o.admin("GET /v1/approvals?state=all", "").want(200, `"approvals":[]`)
}

func TestApprovalsExpireAndAreBounded(t *testing.T) {
	o := newOffice(t)
	expireAfter := func(expiry time.Duration) {
		o.must(o.access.Configure(server.AccessSettings{ApprovalExpiry: expiry, Callers: callers{
			"ann": {Token: tokenOf("ann")}, "bob": {Token: tokenOf("bob")}, "pat": {Token: tokenOf("pat"), Role: "approver"},
		}}))
	}
	expireAfter(time.Hour)
	id := o.as("ann", "POST /v1/tools/crm/erase", "").field("id")
	expireAfter(time.Nanosecond)
	o.answer("pat", id, true).want(200)
	late := o.as("ann", "POST /v1/tools/crm/erase", "")
	late.want(428)
	o.answer("pat", late.field("id"), true).want(404, "expired")
	o.ran()

	expireAfter(time.Hour)
	for i := range 100 {
		o.as("ann", "POST /v1/tools/crm/erase", `{"n": "`+strings.Repeat("x", i)+`"}`).want(428)
	}
	o.as("ann", "POST /v1/tools/crm/erase", "").want(503, "no room")
	o.as("bob", "POST /v1/tools/crm/erase", `{"n": "`+strings.Repeat("x", 4<<20)+`"}`).want(413)
	o.as("bob", "POST /v1/tools/crm/erase", "").want(428)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		o.mu.Lock()
		notified := slices.Contains(o.ledger, "bob notice")
		o.mu.Unlock()
		if notified {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("on_approval_needed did not run")
		}
	}
}
