package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

var seeds = []string{
	`{"jsonrpc":"2.0","id":1,"result":{"a":[1,-2.5e+3,true,false,null,"\u00e9\n"]}}`,
	`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"m","data":{"code":"denied","plugin":"p"}}}`,
	`{"jsonrpc":"2.0","id":1,"error":{"data":{"answer":null}}}`,
	`{"jsonrpc":"2.0","id":1,"error":{"data":{"retry":{"tool":"t"}}}}`,
	`{"jsonrpc":"2.0","method":"log","params":{"level":"info","message":"m","fields":{"a":1}}}`,
	`{"jsonrpc":"2.0","method":"set","params":{"parent":1,"key":"own.k","value":1}}`,
	`{"jsonrpc":"2.0","method":"chunk","params":{"parent":1,"value":"x"}}` + "\r\n\n" + `{"jsonrpc":"2.0","id":"1","result":null}`,
	`{"jsonrpc":"2.0","id":"a","method":"emit","params":{"parent":1,"input":{"event":"e"}}}`,
	`{"params":NaN,"method":"emit","id":7,"jsonrpc":"2.0"}`,
	"plain text \xff",
}

// Whatever a plugin writes, its call ends, and the host passes on only JSON.
func FuzzRead(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		check := func(values ...[]byte) {
			for _, value := range values {
				if value != nil && (!json.Valid(value) || !utf8.Valid(value)) {
					t.Errorf("the host passed on %q", value)
				}
			}
		}
		ask := func(_ context.Context, _ string, params json.RawMessage) (json.RawMessage, error) {
			return params, nil
		}
		input, toPlugin := pipe(t)
		conn := NewConn(toPlugin, Peer{Log: func(line LogLine) { check(line.Fields) }, Stray: func([]byte) {}, Ask: ask, Broken: func() {}})
		link := &task{ask: ask}
		call := &pending{id: 1, ctx: t.Context(), site: &Site{}, link: link}
		conn.enter(call)
		conn.Read(bytes.NewReader(output))
		conn.Close(errors.New("it hung up"))

		next(t, call.settled)
		check(call.reply.value)
		if verdict, ok := call.reply.err.(*Verdict); ok {
			check(verdict.Answer, verdict.Retry)
		}
		if err, ok := call.reply.err.(*Error); ok && err.Plugin != "" {
			t.Errorf("the plugin shifted blame to %q", err.Plugin)
		}
		for _, value := range link.values {
			check(value)
		}
		for _, chunk := range link.chunks {
			check([]byte(chunk))
		}
		toPlugin.Close()
		replies, _ := io.ReadAll(input)
		for line := range bytes.Lines(replies) {
			if bytes.HasSuffix(line, []byte("\n")) && !json.Valid(line) {
				t.Errorf("the host replied %q", line)
			}
		}
	})
}

// The scanner agrees with encoding/json.
func FuzzMembers(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if Valid(line) != json.Valid(line) {
			t.Fatalf("Valid is %v, and encoding/json disagrees", Valid(line))
		}
		got := map[string]string{}
		valid := members(line, func(key, value []byte) {
			var name string
			_ = json.Unmarshal(slices.Concat([]byte(`"`), key, []byte(`"`)), &name)
			got[name] = string(value)
		})
		var want values
		if err := json.Unmarshal(line, &want); valid != (err == nil && want != nil) {
			t.Fatalf("valid is %v, and encoding/json says %v", valid, err)
		}
		for key, value := range want {
			if got[key] != string(value) {
				t.Errorf("%q is %s, want %s", key, got[key], value)
			}
		}
	})
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for _, filler := range []string{"x", "#", "]", " ", "\xa2", "\xff"} {
		for place := range 24 {
			for c := range 256 {
				text := []byte(`"` + strings.Repeat(filler, 24) + `"`)
				if text[1+place] = byte(c); Valid(text) != json.Valid(text) {
					t.Fatalf("Valid(%q) is %v, and encoding/json disagrees", text, Valid(text))
				}
			}
		}
	}
}

// Lines come out as they went in, or cut at the limit with their true end as the tail.
func FuzzReadLines(f *testing.F) {
	f.Add("a\r\n\n  \n" + strings.Repeat("long", 200) + "\nlast")
	f.Fuzz(func(t *testing.T, stream string) {
		const limit = 32
		var got, want []string
		ReadLines(iotest.HalfReader(strings.NewReader(stream)), limit, func(line, tail []byte) {
			got = append(got, string(line)+"|"+string(tail[max(0, len(tail)-8):]))
		})
		for line := range strings.Lines(stream) {
			if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); len(line) > limit {
				want = append(want, line[:limit]+"|"+line[len(line)-8:])
			} else if strings.Trim(line, " \t\r") != "" {
				want = append(want, line+"|")
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
