package replay_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wire"
)

// A version answers the nth call.
type version func(n int) replay.Answer

func result(format string, args ...any) replay.Answer {
	return replay.Answer{Result: fmt.Appendf(nil, format, args...)}
}

func failure(code wire.Code, message string) replay.Answer {
	return replay.Answer{Err: wire.Errorf(code, "%s", message), Fault: code == wire.PluginFault || code == wire.Timeout}
}

func always(answer replay.Answer) version { return func(int) replay.Answer { return answer } }

// inTurn gives one answer after another, and then the last for ever.
func inTurn(answers ...replay.Answer) version {
	return func(int) replay.Answer {
		answer := answers[0]
		if len(answers) > 1 {
			answers = answers[1:]
		}
		return answer
	}
}

func hideSecret(_ *replay.Call, value json.RawMessage, _ bool) json.RawMessage {
	return bytes.ReplaceAll(value, []byte("s3cr3t-t0ken"), []byte("[redacted]"))
}

func compare(t testing.TB, calls int, old, next version) replay.Findings {
	c := replay.NewComparison(hideSecret)
	for n := range calls {
		add(t, c, n, old, next)
	}
	return c.Findings()
}

func add(t testing.TB, c *replay.Comparison, n int, old, next version) {
	runner := func(v version) replay.Runner {
		return func(context.Context, *replay.Call) (replay.Answer, error) { return v(n), nil }
	}
	if err := c.Add(t.Context(), &replay.Call{Tool: "tax", Args: fmt.Appendf(nil, `{"n":%d}`, n)}, runner(old), runner(next)); err != nil {
		t.Fatal(err)
	}
}

// told lists each difference with its first example.
func told(f replay.Findings) string {
	var all []string
	for _, d := range f.Differences {
		all = append(all, fmt.Sprintf("%s: %s -> %s", d.Field, d.Examples[0].Old, d.Examples[0].New))
	}
	return strings.Join(all, "; ")
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
