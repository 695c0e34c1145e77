package wire_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/sdk/plugin"
)

const pluginFlag = "-serve-plugin"

type event struct {
	Count int    `json:"count"`
	Text  string `json:"text"`
}

// TestMain lets the test binary stand in for a Go plugin.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != pluginFlag {
		os.Exit(m.Run())
	}
	plugin.Serve(plugin.Plugin{Hooks: map[string]plugin.Func{
		"bump": plugin.Typed(func(_ context.Context, _ plugin.Call, e event) (*event, error) {
			e.Count++
			return &e, nil
		}),
		"spin": func(ctx context.Context, _ plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			for ctx.Err() == nil {
			}
			return nil, nil
		},
	}})
}

// The handler ends only if the plugin gets to read the cancel notice, on its one processor.
func TestABusyHandlerIsInterruptedAfterAnIdleTime(t *testing.T) {
	t.Parallel()
	spin, stop := start(t, []string{"env", "GOMAXPROCS=1", os.Args[0], pluginFlag}, "spin")
	defer stop()
	for _, idle := range []time.Duration{0, 2 * time.Millisecond, 100 * time.Millisecond} {
		time.Sleep(idle)
		_, err := spin(t.Context(), wire.Call{Info: &wire.HandlerInfo{Timeout: 50 * time.Millisecond}, Link: emptyTask{}}, nil)
		if !err.(*wire.Abandoned).Wait() {
			t.Fatalf("after %v of quiet, the handler kept the processor", idle)
		}
	}
}

// runtimes holds the command of a plugin whose hook decodes an event, changes it and encodes it.
var runtimes = []struct {
	name    string
	command []string
}{
	{"go", []string{os.Args[0], pluginFlag}},
	{"python", []string{"python3", "../../sdk/python/run_plugin.py", "testdata/bump.py", "testdata/__pycache__"}},
	{"node", []string{"sh", "-c", "exec node ../../sdk/node/run_plugin.mjs testdata/bump.mjs 3<&0 4>&1 1>&2"}},
}

func BenchmarkHook(b *testing.B) {
	for _, runtime := range runtimes {
		for _, load := range []struct{ size, callers int }{{200, 1}, {200, 32}, {64 << 10, 1}} {
			b.Run(fmt.Sprintf("%s/%dB/%dcallers", runtime.name, load.size, load.callers), func(b *testing.B) {
				hook, stop := start(b, runtime.command, "bump")
				defer stop()
				in, _ := json.Marshal(event{Text: strings.Repeat("x", load.size-21)})
				call := wire.Call{Info: &wire.HandlerInfo{Event: "bump", Timeout: time.Minute}, Link: emptyTask{}}
				var made atomic.Int64
				var callers sync.WaitGroup
				b.ReportAllocs()
				b.ResetTimer()
				for range load.callers {
					callers.Go(func() {
						for made.Add(1) <= int64(b.N) {
							if out, err := hook(b.Context(), call, in); err != nil || len(out) != len(in) {
								b.Errorf("got %.40s, %v", out, err)
								return
							}
						}
					})
				}
				callers.Wait()
				b.StopTimer()
			})
		}
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	for _, runtime := range runtimes {
		b.Run(runtime.name, func(b *testing.B) {
			for b.Loop() {
				_, stop := start(b, runtime.command, "bump")
				stop()
			}
		})
	}
}

func start(b testing.TB, command []string, event string) (hook wire.Func, stop func()) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	input, toPlugin, err := os.Pipe()
	must(err)
	defer input.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = input, os.Stderr
	output, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	conn := wire.NewConn(toPlugin, wire.Peer{Log: func(wire.LogLine) {}, Stray: func([]byte) {}, Broken: func() {}})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		conn.Read(output)
		conn.Close(fmt.Errorf("%s ended: %v", command[0], cmd.Wait()))
	}()
	_, err = conn.Greet(b.Context(), wire.Hello{Events: []string{event}}, time.Minute)
	must(err)
	return conn.Handler("hook/" + event), func() {
		toPlugin.Close()
		<-ended
	}
}

type emptyTask struct{ wire.Link }

func (emptyTask) TaskID() string     { return "0123456789abcdef" }
func (emptyTask) Source() string     { return "bench" }
func (emptyTask) CallerName() string { return "" }

func (emptyTask) TraceHeaders(context.Context) map[string]string { return nil }

func (emptyTask) Context() map[string]json.RawMessage { return nil }
