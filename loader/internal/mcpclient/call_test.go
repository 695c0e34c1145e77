package mcpclient

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

const callTimeout = 30 * time.Second

// A puppet is a server on a pipe, which says what the test has it say.
type puppet struct {
	client   *Client
	output   io.Writer
	received chan received // calls, and answers to its questions
}

type received struct {
	ID     json.RawMessage
	Method string
	Result json.RawMessage
	Params struct {
		Meta struct{ ProgressToken string } `json:"_meta"`
	}
}

func newPuppet(t *testing.T) *puppet {
	input, toServer := io.Pipe()
	fromServer, output := io.Pipe()
	p := &puppet{output: output, received: make(chan received, 10)}
	go func() {
		for lines := bufio.NewScanner(input); lines.Scan(); {
			var m received
			switch _ = json.Unmarshal(lines.Bytes(), &m); m.Method {
			case "initialize":
				p.say(`"id": %s, "result": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {}}`, m.ID)
			case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
				p.say(`"id": %s, "error": {"code": -32601, "message": "no"}`, m.ID)
			case "tools/call", "":
				p.received <- m
			}
		}
	}()
	pipe := NewPipe(toServer, func([]byte) {}, func() {})
	go pipe.Read(fromServer)
	var err error
	if p.client, err = Connect(t.Context(), pipe, Options{Timeout: callTimeout, Log: func(wire.LogLine) {}, Listed: func(*Client, Catalog) {}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.client.Close()
		output.Close()
		input.Close()
	})
	return p
}

func (p *puppet) say(format string, args ...any) {
	fmt.Fprintf(p.output, `{"jsonrpc": "2.0", `+format+"}\n", args...)
}

// begin starts a call, and returns it as the server got it.
func (p *puppet) begin(ctx context.Context, caller person) (received, <-chan error) {
	ended := make(chan error, 1)
	go func() {
		_, err := p.client.Do(ctx, p.client.Tool("t"), caller, callTimeout, json.RawMessage("{}"))
		ended <- err
	}()
	return <-p.received, ended
}

// report sends progress every 10 s, until a call ends or some time has passed. It returns how long that took.
func (p *puppet) report(call received, ended <-chan error, atMost time.Duration) time.Duration {
	began := time.Now()
	for len(ended) == 0 && time.Since(began) < atMost {
		p.say(`"method": "notifications/progress", "params": {"progressToken": %q, "progress": 1}`, call.Params.Meta.ProgressToken)
		time.Sleep(10 * time.Second)
		synctest.Wait()
	}
	return time.Since(began)
}

// elicit returns the action that a question gets.
func (p *puppet) elicit() string {
	p.say(`"id": "q", "method": "elicitation/create", "params": {}`)
	var answer struct{ Action string }
	_ = json.Unmarshal((<-p.received).Result, &answer)
	return answer.Action
}

// A person answers each question with their name, in their own time.
type person struct {
	wire.Caller
	name, tool string
	thinks     time.Duration
}

func (p person) Client() wire.Client    { return wire.Client{ID: p.name} }
func (p person) Peer() wire.Caller      { return p }
func (person) Progress(json.RawMessage) {}

func (p person) Ask(ctx context.Context, _ []wire.Question, peers []wire.Caller) []wire.Answer {
	if !wakeup.Sleep(ctx, p.thinks) {
		return []wire.Answer{{Err: ctx.Err()}}
	}
	action := p.name + p.tool
	for _, peer := range peers {
		action += " with" + peer.(person).tool
	}
	return []wire.Answer{{Result: json.RawMessage(`{"action": "` + action + `"}`)}}
}

func TestProgressExtendsTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		call, ended := p.begin(t.Context(), person{})
		p.report(call, ended, 40*time.Second)
		p.say(`"id": %s, "result": {"content": []}`, call.ID)
		if err := <-ended; err != nil {
			t.Errorf("a call of 40 s: %v", err)
		}

		call, ended = p.begin(t.Context(), person{})
		began := time.Now()
		p.report(call, ended, time.Minute)
		if err := <-ended; err != context.DeadlineExceeded || time.Since(began) != 50*time.Second+callTimeout {
			t.Errorf("a call whose last report came after 50 s ended after %v with %v", time.Since(began), err)
		}
	})
}

func TestProgressExtendsItOnlySoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		call, ended := p.begin(t.Context(), person{})
		if took := p.report(call, ended, time.Hour); took != 10*time.Minute || <-ended != context.DeadlineExceeded {
			t.Errorf("the call went on for %v", took)
		}
	})
}

func TestDeadlineStandsStillWhileTheCallerThinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		_, ended := p.begin(t.Context(), person{name: "ann", thinks: 4 * time.Minute})
		began := time.Now()
		if action := p.elicit(); action != "ann" {
			t.Errorf("the answer is %q", action)
		}
		if err := <-ended; err != context.DeadlineExceeded || time.Since(began) != 4*time.Minute+callTimeout {
			t.Errorf("the call ended after %v with %v", time.Since(began), err)
		}
	})
}

func TestQuestionOfAnAbandonedCallGoesToNobodyElse(t *testing.T) {
	for name, end := range map[string]func(*puppet, received){
		"until it is answered":                           func(p *puppet, call received) { p.say(`"id": %s, "result": {"content": []}`, call.ID) },
		"until the server has long been silent about it": func(*puppet, received) { time.Sleep(abandonedFor) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPuppet(t)
				expect := func(when, want string) {
					if got := p.elicit(); got != want {
						t.Errorf("%s the answer is %q, want %q", when, got, want)
					}
				}
				expect("with no call", "decline")
				ctx, cancel := context.WithCancel(t.Context())
				ofAnn, ended := p.begin(ctx, person{name: "ann"})
				cancel()
				<-ended
				time.Sleep(time.Second)
				p.begin(t.Context(), person{name: "bob"})
				expect("while the server may work for ann,", "decline")

				for range 3 {
					time.Sleep(abandonedFor - time.Minute)
					p.say(`"method": "notifications/progress", "params": {"progressToken": %q, "progress": 1}`, ofAnn.Params.Meta.ProgressToken)
					ofBob, _ := p.begin(t.Context(), person{name: "bob"})
					expect("while it reports progress for ann,", "decline")
					p.say(`"id": %s, "result": {"content": []}`, ofBob.ID)
				}
				end(p, ofAnn)
				synctest.Wait()
				p.begin(t.Context(), person{name: "bob"})
				expect("afterwards", "bob")
			})
		})
	}
}

func TestHooksOfAnAbandonedCallStillJudgeAQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		ctx, cancel := context.WithCancel(t.Context())
		_, ended := p.begin(ctx, person{name: "ann", tool: " late"})
		cancel()
		<-ended
		p.begin(t.Context(), person{name: "ann", tool: " next"})
		if got := p.elicit(); got != "ann next with late" {
			t.Errorf("the question went to %q", got)
		}
	})
}

func TestQuestionDoesNotWaitBehindAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		p.begin(t.Context(), person{name: "ann", tool: " first", thinks: time.Minute})
		p.say(`"id": "open", "method": "elicitation/create", "params": {}`)
		synctest.Wait()
		p.begin(t.Context(), person{name: "ann", tool: " second"})
		if got := p.elicit(); got != "ann second with first" {
			t.Errorf("the question went to %q", got)
		}
		<-p.received
	})
}

func TestCallWhoseServerEndsBetweenRoundsHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		call, ended := p.begin(t.Context(), person{name: "ann", thinks: time.Minute})
		p.say(`"id": %s, "result": {"resultType": "input_required", "inputRequests": {"q": {"method": "elicitation/create"}}}`, call.ID)
		synctest.Wait()
		p.output.(io.Closer).Close()
		if err := <-ended; err != (InterruptedError{}) {
			t.Errorf("the call ended with %v", err)
		}
	})
}

func TestCallThatIsCancelledDuringAQuestionMayEndByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t)
		ctx, cancel := context.WithCancel(t.Context())
		call, ended := p.begin(ctx, person{name: "ann", thinks: time.Hour})
		time.AfterFunc(time.Second, cancel)
		if got := p.elicit(); got != "decline" {
			t.Errorf("the answer is %q", got)
		}
		time.Sleep(windUp / 2)
		if len(ended) > 0 {
			t.Error("the call was cancelled at once")
		}
		p.say(`"id": %s, "result": {"content": []}`, call.ID)
		<-ended
	})
}
