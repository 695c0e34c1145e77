package plugins_test

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestRedact(t *testing.T) {
	f := start(t, "redact")
	f.offer("source", map[string]plugin.Func{"echo": echo, "fail": failWithArgs})
	check := func(text, want string) {
		t.Helper()
		same(t, f.call("source/echo", object{"text": text}), object{"text": want})
	}

	// These are put together here, so that no scanner takes them for real.
	filler := strings.Repeat("A1", 8)
	key := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + filler
	for text, want := range map[string]string{
		"a " + key + "\n-----END RSA PRIVATE KEY----- b": "a [private_key] b",
		"cut off " + key:                        "cut off [private_key]",
		"id AKIA" + filler:                      "id [token]",
		"ghp_" + filler + filler + ".":          "[token].",
		"eyJ" + filler + ".eyJa.b-c":            "[token]",
		"Authorization: Bearer " + filler:       "Authorization: Bearer [token]",
		"postgres://app:p%40ss@db.example/main": "postgres://app:[password]@db.example/main",
		"DB_PASSWORD=open\r\nPORT=80":           "DB_PASSWORD=[password]\r\nPORT=80",
		"SECRET_KEY  =  'two words'":            "SECRET_KEY  =  '[password]'",
		`{"apiKey": "a \" b", "n": 1}`:          `{"apiKey": "[password]", "n": 1}`,
		"to zoë+x@mail.example.org.":            "to [email].",
		"+1 (202) 555-0100 or (202) 555-0101":   "[phone] or [phone]",
		"4111 1111 1111 1111, 378282246310005":  "[card], [card]",
	} {
		check(text, want)
	}
	for _, text := range []string{
		"4111 1111 1111 1112", "at 1735207200000, 2026-01-02T10:00:00+01:00", "0.4111111111111111", "left-pad@1.3.0",
		"the password is wrong", "task-list-of-a-rather-long-name", "http://localhost:8080/a", `{"page_token": "abc"}`,
	} {
		check(text, text)
	}
	// A pattern that backtracks would pass the hook's deadline on these.
	for _, unit := range []string{"a", "a.", "eyJ-", "://a:", "1 ", "a@", "secret "} {
		f.call("source/echo", object{"text": strings.Repeat(unit, 50_000)})
	}

	image := object{"type": "image", "data": "/AKIA" + filler + "/"}
	mcpResult := func(email, password string) object {
		return object{
			"content":           []object{{"type": "text", "text": email}, {"type": "resource", "resource": object{"uri": "a", "text": email}}, image},
			"structuredContent": object{"users": []object{{"email": email, "password": password, "age": 36}}},
		}
	}
	same(t, f.call("source/echo", mcpResult("a@example.com", "open")), mcpResult("[email]", "[password]"))
	same(t, f.call("source/echo", `{"a@example.com": 1, "b@example.com": 2}`), `{"[email] 1": 1, "[email] 2": 2}`)

	f.fails("source/fail", `{"to":"a@example.com"}`, host.ToolError, `{"to":"[email]"}`)
	same(t, f.status("redact").Counts.Faults, 0)

	output, err := f.run(f.agent(nil), request{Input: "write to a@example.com"})
	must(t, err)
	same(t, output, `"user: write to [email]"`)

	f.configure("redact", `{"kinds": ["card"], "values": ["open sesame"], "patterns": {"ticket": "T-\\d+"}}`)
	mentions(t, f.SetConfig(t.Context(), "redact", []byte(`{"patterns": {"bad": "("}}`)), "patterns.bad")
	check("a@example.com T-12 open sesame", "a@example.com [ticket] [secret]")
}
