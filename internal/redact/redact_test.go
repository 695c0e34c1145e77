package redact_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/redact"
)

func redacted(secret, text string) string {
	var set redact.Set
	set.Add("p", []string{secret})
	return set.Redact(text)
}

func TestSpellings(t *testing.T) {
	const awkward, key = `Xk'9"ü😀 \n%41&`, "sk-9fQ2xLm7Rt4Vb8Nc1Zw5"
	for _, test := range []struct{ name, secret, text, want string }{
		{"as it is", awkward, "<" + awkward + ">", "<*>"},
		{"Python's repr", awkward, `'Xk\'9"ü😀 \\n%41&'`, "'*'"},
		{"Python's ascii", awkward, `'Xk\'9"\xfc\U0001f600 \\n%41&'`, "'*'"},
		{"Python's bytes", awkward, `b'Xk\'9"\xc3\xbc\xf0\x9f\x98\x80 \\n%41&'`, "b'*'"},
		{"ASCII JSON", awkward, `"Xk'9\"\u00fc\ud83d\ude00 \\n%41\u0026"`, `"*"`},
		{"JSON in JSON", awkward, `"\"Xk'9\\\"\\u00fc\\ud83d\\ude00 \\\\n%41&\""`, `"\"*\""`},
		{"Go's %q", awkward, fmt.Sprintf("%q %+[1]q", awkward), `"*" "*"`},
		{"a URL's path", awkward, "/" + url.PathEscape(awkward) + "/", "/*/"},
		{"a form", awkward, "?k=" + url.QueryEscape(awkward) + "&a", "?k=*&a"},
		{"a URL in a URL", "a+b/c=d", "?next=%3Fk%3Da%252bb%252fc%253dd", "?next=%3Fk%3D*"},
		{"shlex.quote", awkward, `'Xk'"'"'9"ü😀 \n%41&'`, "'*'"},
		{"sh -x", awkward, `'Xk'\''9"ü😀 \n%41&'`, "'*'"},
		{"printf %q", awkward, `$'Xk\'9"\303\274\360\237\230\200 \\n%41&'`, "$'*'"},
		{"HTML", awkward, `<p>Xk&#x27;9&quot;ü😀 \n%41&amp;</p>`, "<p>*</p>"},
		{"after an escape", "never-show", `C:\never-show`, `C:\*`},
		{"one of its lines", "{\r\n  first line\r\n  second line\r\n}", `{'second line\r\n' +`, `{'*\r\n' +`},
		{"cut at its end", key, key[:14] + "...", "*..."},
		{"cut at its start", key, "..." + key[9:], "...*"},
		{"Basic authentication", "open sesame", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==", "Basic QWxhZGRpbjp*Q=="},
		{"a URL's password", "postgres://me:p%40ssword@db.internal.example/x", "p@ssword at db.internal.example", "* at db.internal.example"},
		{"a token without its scheme", "Bearer abcdefgh", "bad token abcdefgh", "bad token *"},
		{"too short to tell", "1", "exit status 1", "exit status 1"},
		{"nothing", key, `100% \q &amp; \u12 ''`, `100% \q &amp; \u12 ''`},
	} {
		if got := strings.ReplaceAll(redacted(test.secret, test.text), redact.Placeholder, "*"); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func FuzzQuotedSecretIsRemoved(f *testing.F) {
	f.Add(`a'b"c\d`, `\u00`, `%4`)
	f.Add("é\x00<\u2028+ ", "", "\\")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		secret = "LEAK" + strings.ToValidUTF8(secret, "")
		text := strings.ToValidUTF8(before, "") + secret + strings.ToValidUTF8(after, "")
		asJSON, _ := json.Marshal(text)
		for _, quoted := range []string{text, string(asJSON), strconv.QuoteToASCII(string(asJSON)), url.QueryEscape(strconv.Quote(text))} {
			if got := redacted(secret, quoted); strings.Count(got, "LEAK") >= strings.Count(quoted, "LEAK") {
				t.Errorf("%q is left in %s", secret, got)
			}
		}
	})
}

func TestLeaseCutsNoSecretInTwo(t *testing.T) {
	lease := new(redact.Set).Lease("p", []string{"a long phrase", "737"})
	for text, want := range map[string]string{"is a long phrase": "is [redacted]", "737 17371": "[redacted] 17371"} {
		if got := lease.Redact(text, 9); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSecretsAreKeptWhileAnInstanceMayPrintThem(t *testing.T) {
	var set redact.Set
	known := func(secret string) bool { return set.Redact(secret) != secret }
	lease := set.Lease("p", []string{"first"})
	for n := range 100 {
		set.Add("p", []string{fmt.Sprintf("<%02d>", n)})
	}
	if !known("first") || !known("<00>") {
		t.Error("a running instance's old secrets are shown")
	}
	lease.End()
	if known("first") || known("<00>") || !known("<99>") {
		t.Error("want only the recent secrets once the instance has ended")
	}
	lease = set.Lease("p", nil)
	if set.Forget("p"); !known("<99>") {
		t.Error("a secret is shown while its removed plugin still runs")
	}
	lease.End()
	if lease.End(); known("<99>") {
		t.Error("a secret outlives its plugin")
	}
}

func TestCredentials(t *testing.T) {
	for _, test := range []struct {
		name, value string
		want        []string
	}{
		{"GITHUB_TOKEN", "abcdefgh", []string{"abcdefgh"}},
		{"Authorization", "Bearer abcdefgh", []string{"abcdefgh"}},
		{"", "https://me:pw@example.com/?api_key=abcdefgh&region=eu-central", []string{"pw", "abcdefgh"}},
		{"MAX_TOKENS", "100000000", nil},
		{"SORT_KEY", "name", nil},
		{"SSH_KEY", "/etc/keys/deploy", nil},
		{"GREETING", "Basic rules apply here", nil},
	} {
		if got := redact.Credentials(test.name, test.value); !slices.Equal(got, test.want) {
			t.Errorf("%s=%s: got %q, want %q", test.name, test.value, got, test.want)
		}
	}
}

func BenchmarkRedact(b *testing.B) {
	var set redact.Set
	for n := range 100 {
		set.Add(strconv.Itoa(n), []string{fmt.Sprintf("sk-%d9fQ2xLm7Rt4Vb8Nc1Zw5", n)})
	}
	for name, line := range map[string]string{
		"plain":   strings.Repeat("GET /v1/tools took 12 ms. ", 8),
		"escaped": strings.Repeat(`{\"url\": \"/a%20b?c=d&amp;e\"}`, 8),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				set.Redact(line)
			}
		})
	}
}
