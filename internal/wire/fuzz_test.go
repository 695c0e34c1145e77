package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"testing"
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
		call := &pendingCall{id: 1, ctx: t.Context(), info: &HandlerInfo{}, link: link}
		conn.register(call)
		conn.Read(bytes.NewReader(output))
		conn.Close(errors.New("it hung up"))

		next(t, call.done)
		check(call.reply.value)
		if verdict, ok := call.reply.err.(*Verdict); ok {
			check(verdict.Answer, verdict.Retry)
		}
		if err, ok := call.reply.err.(*Error); ok && err.Plugin != "" {
			t.Errorf("the plugin put its fault on %q", err.Plugin)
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
