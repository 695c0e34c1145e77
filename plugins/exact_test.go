package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/sdk/plugin"
)

func TestStorageAndCacheKeepEveryDigit(t *testing.T) {
	f := start(t, "storage", "cache")
	f.offer("source", map[string]plugin.Func{"echo": echo})
	f.configure("cache", `{"tools": ["source/echo"]}`)
	exactly := func(tool, args, want string) {
		t.Helper()
		if got := f.call(tool, args); string(got) != want {
			t.Errorf("%s gave %s, want %s", tool, got, want)
		}
	}
	const value = `{"z":[1234567890123456789,0.12345678901234567890123,1.10,-0,1e400],"1":"é"}`
	f.call("storage/put", `{"key": "k", "value": `+value+`}`)
	exactly("storage/get", `{"key": "k"}`, value)
	exactly("storage/scan", `{}`, `{"k":`+value+`}`)

	for range 2 {
		for _, args := range []string{value, `{"x":0.10000000000000000001}`, `{"x":0.10000000000000000002}`} {
			exactly("source/echo", args, args)
		}
	}
	same(t, decode[object](t, f.call("cache/stats", `{}`))["hits"], 3)
}

func TestASessionOutgrowsItsStorage(t *testing.T) {
	f := start(t, "storage", "sessions")
	f.configure("storage", `{"max_value_kb": 8}`)
	a := f.agent(map[string]string{"session": "sessions"})
	var seen string
	f.model(func(prompt string) string { seen = prompt; return "ok" })
	say := func(inputs ...string) {
		t.Helper()
		for _, input := range inputs {
			_, err := f.run(a, request{Input: input, Session: "a"})
			must(t, err)
		}
	}
	long := strings.Repeat("世", 9000)
	say("first", long, long, long, "last")
	if !strings.HasPrefix(seen, "user: first") || strings.Count(seen, "世\n[shortened]") != 3 {
		t.Errorf("the model saw %q", seen)
	}
	for i := range 20 {
		say(fmt.Sprint("turn ", i, strings.Repeat(".", 500)))
	}
	if strings.Contains(seen, "first") || !strings.Contains(seen, "turn 10.") {
		t.Errorf("want only the oldest turns forgotten in %q", seen)
	}
}

func TestNotesInUTF16(t *testing.T) {
	f := start(t, "notes")
	dir := t.TempDir()
	write(t, dir+"/a.txt", "\xff\xfek\x00e\x00y\x00\r\x00\n\x00")
	f.configure("notes", object{"folder": dir})
	same(t, f.call("notes/search", `{"query": "key"}`), `{"matches": [{"file": "a.txt", "line": 1, "text": "key"}]}`)
}
