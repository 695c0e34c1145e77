package examples_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/examples"
	"github.com/plughost/plughost/internal/wire"
)

func readExamples(t *testing.T, source string) ([]examples.Call, error) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, examples.FileName), []byte(source), 0o644))
	return examples.Read(dir, "")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares the printed form of got with the lines of want.
func expect(t testing.TB, got any, want ...string) {
	t.Helper()
	if got, want := fmt.Sprint(got), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestBadExamples(t *testing.T) {
	for source, want := range map[string]string{
		``:                                   "examples.json: the file is empty",
		`[]`:                                 "examples.json:1: found an empty list",
		`{"tool": "t"}`:                      "want a list of calls",
		`["t"]`:                              `[0]: found "t", want a call`,
		`[{}]`:                               `[0]: want exactly one of "tool" and "event"`,
		`[{"tool": "t", "event": "e"}]`:      `[0]: want exactly one of "tool" and "event"`,
		`[{"tool": "t", "args": []}]`:        "want an object of arguments",
		`[{"tool": "t", "payload": {}}]`:     `[0].payload: the input of a tool is its "args"`,
		`[{"event": "e", "args": {}}]`:       `[0].args: the input of an event is its "payload"`,
		`[{"tool": "t", "answer": 1}]`:       "[0].answer: only an event has this",
		`[{"tool": "t", "error": "oops"}]`:   "want an error code: invalid, denied",
		`[{"tool": "t", "error": {}}]`:       "[0].error.code: is required",
		"[\n{\"tool\": \"t\", \"reslt\":1}]": `examples.json:2: [0].reslt: unknown field; did you mean "result"?`,

		`[{"tool": "t", "error": "denied", "result": 1}]`: "[0].result: a call that fails has no result",
	} {
		if _, err := readExamples(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestExamplesAreNotReadThroughALinkThatLeaves(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "other.json")
	check(t, os.WriteFile(outside, []byte(`[{"tool": "t"}]`), 0o644))
	check(t, os.Symlink(outside, filepath.Join(dir, examples.FileName)))
	_, err := examples.Read(dir, "")
	expect(t, err, "examples.json: path escapes from parent")
}

func TestCompareExample(t *testing.T) {
	denial := wire.Errorf(wire.Denied, "not today")
	long := strings.Repeat("x", 295)
	for _, test := range []struct {
		expects, got string
		err          error
		want         string
	}{
		{``, `7`, nil, ""},
		{`"result": {"a": [1.0, {"b": null}]}`, `{"a": [1, {"c": 2}], "time": 5}`, nil, ""},
		{`"result": null`, `{}`, nil, "result: want null got {}"},
		{`"result": {}`, `null`, nil, "result: want {} got null"},
		{`"result": [1]`, `[1, 2]`, nil, "result: want [1] got [1,2]"},
		{`"result": {"a": [{"b": "1"}], "c": 0}`, `{"a": [{"b": 1}]}`, nil,
			`result.a[0].b: want "1" got 1 result.c: want 0 got no such field in {"a":[{"b":1}]}`},
		{`"result": 9007199254740993`, `9007199254740992`, nil, "result: want 9007199254740993 got 9007199254740992"},
		{`"result": 1`, `1e999999999`, nil, "result: want 1 got 1e999999999"},
		{`"result": 1`, `"` + long + `hunter2"`, nil, `result: want 1 got "` + long + `****...`},
		{`"result": "a b"`, "\"a\u00a0b\"", nil, `result: want "a b" got "a\u00a0b"`},
		{`"answer": false`, `{}`, nil, "answer: want false got null"},
		{``, ``, denial, "error: want none got denied: not today"},
		{`"error": "denied"`, `{}`, nil, "error: want denied got none"},
		{`"error": {"code": "denied", "message": "today"}`, ``, denial, ""},
		{`"error": {"code": "denied", "message": "ever"}`, ``, denial, `error: want denied, with "ever" in its message got denied: not today`},
		{`"error": "invalid"`, ``, denial, "error: want invalid got denied: not today"},
	} {
		calls, err := readExamples(t, "\ufeff[ // saved on Windows\r\n{\"event\": \"e\", "+test.expects+"},\r\n]")
		check(t, err)
		differences := calls[0].Compare(wire.Outcome{Payload: json.RawMessage(test.got)}, test.err, strings.NewReplacer("hunter2", "*******").Replace)
		expect(t, strings.Join(strings.Fields(strings.Join(differences, " ")), " "), test.want)
	}
}
