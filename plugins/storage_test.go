package plugins_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/host"
)

func TestStorage(t *testing.T) {
	f := start(t, "storage")
	value := `{"list": [1, "é\u0000", null]}`
	f.call("storage/put", `{"key": "a%'", "value": `+value+`}`)
	f.call("storage/put", `{"key": "ab", "value": 1}`)
	same(t, f.call("storage/scan", `{"prefix": "a%"}`), `{"a%'": `+value+`}`)
	same(t, f.call("storage/delete", `{"key": "ab"}`), `{"deleted": true}`)
	same(t, f.call("storage/delete", `{"key": "ab"}`), `{"deleted": false}`)
	same(t, f.call("storage/get", `{"key": "ab"}`), `null`)

	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if _, err := f.try("storage/put", object{"key": fmt.Sprint(i), "value": i}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()

	f.configure("storage", `{"max_value_kb": 1}`)
	f.fails("storage/put", object{"key": "a%'", "value": strings.Repeat("x", 1024)}, host.ToolError, "max_value_kb")
	f.restart()
	same(t, f.call("storage/get", `{"key": "a%'"}`), value)
	same(t, len(decode[object](t, f.call("storage/scan", `{}`))), 17)
}

func TestMemory(t *testing.T) {
	f := start(t, "storage", "memory")
	ask := func(input any, want string) {
		t.Helper()
		output, err := f.run(f.agent(nil), request{Input: input})
		must(t, err)
		system, _, _ := strings.Cut(decode[string](t, output), "user: ")
		same(t, []string{system}, []string{want})
	}
	f.call("memory/remember", `{"text": "The office is in Lyon"}`)
	f.call("memory/remember", `{"text": "The office closes at six"}`)
	id := f.call("memory/remember", `{"text": "The office  is in Lyon "}`)
	same(t, f.call("storage/scan", `{}`), `{}`) // its keys are its own

	ask("What is the time?", "")
	ask("Is the OFFICE in Lyon?", "system: You remember:\n- The office is in Lyon\n- The office closes at six | ")
	same(t, f.call("memory/forget", id), `{"deleted": true}`)
	ask([]object{{"type": "text", "text": "office"}}, "system: You remember:\n- The office closes at six | ")
}

func TestSessions(t *testing.T) {
	f := start(t, "storage", "sessions", "redact")
	f.configure("sessions", `{"max_turns": 2}`)
	f.configure("redact", `{"values": ["hush"]}`)
	var seen string
	say := func(session, input string) {
		t.Helper()
		a := f.agent(map[string]string{"session": "sessions"})
		f.model(func(prompt string) string { seen = prompt; return "ok" })
		_, err := f.run(a, request{Input: input, Session: session})
		must(t, err)
		must(t, a.Close(t.Context()))
	}
	say("a", "one")
	say("a", "hush")
	say("b", "hush elsewhere")
	say("a", "three")
	f.restart()
	say("a", "four")
	same(t, []string{seen}, []string{"user: [secret] | assistant: ok | user: three | assistant: ok | user: four"})

	// Only what goes to the model is redacted, not what is stored.
	must(t, f.Disable(t.Context(), "redact"))
	say("b", "again")
	same(t, []string{seen}, []string{"user: hush elsewhere | assistant: ok | user: again"})
}
