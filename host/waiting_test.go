package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func relayTo(tool string) plugin.Func {
	return func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		return c.CallTool(ctx, tool, object{})
	}
}

func sleeps(span time.Duration) plugin.Func {
	return does(func(object) (any, error) { time.Sleep(span); return nil, nil })
}

// addBase registers a version of a plugin that hands over state, and takes so long to do it.
func (s *testHost) addBase(version, mode string, unloading time.Duration) {
	s.add("base", fmt.Sprintf(`"version": %q, "reload": %q, "timeout": "1h", "tools": [{"name": "quick"}, {"name": "slow"}]`, version, mode), plugin.Plugin{
		Tools:    funcs{"quick": gives(version), "slow": sleeps(9 * time.Second)},
		OnUnload: func(context.Context, plugin.Call) (any, error) { time.Sleep(unloading); return nil, nil },
	})
}

// addRelay registers a plugin whose tool "run" has 5 s, and depends on one other.
func (s *testHost) addRelay(name, needs string, run plugin.Func) {
	s.add(name, fmt.Sprintf(`"dependencies": [%q], "tools": [{"name": "run", "timeout": "5s"}]`, needs), plugin.Plugin{Tools: funcs{"run": run}})
}

func TestWaitingForAReloadCountsAgainstNoTimeout(t *testing.T) {
	for _, mode := range []string{"handover", "restart"} {
		synctest.Test(t, func(t *testing.T) {
			s := start(t)
			s.addBase("1.0.0", mode, 7*time.Second)
			s.addRelay("mid", "base", relayTo("base/quick"))
			s.addRelay("top", "mid", relayTo("mid/run"))
			s.tool("hooked", `"timeout": "5s"`, echo)
			s.add("hook", `"dependencies": ["mid"], "events": [{"name": "pre_tool_call", "tools": ["hooked/*"], "timeout": "5s"}]`,
				plugin.Plugin{Hooks: funcs{"*": uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
					_, err := c.CallTool(ctx, "mid/run", object{})
					return nil, err
				})}})

			var callers sync.WaitGroup
			reloading, reloaded := context.WithCancel(t.Context())
			for i, tool := range []string{"base/slow", "base/slow", "base/slow", "mid/run", "top/run", "hooked/run"} {
				callers.Go(func() {
					for time.Sleep(time.Duration(i%3) * 3 * time.Second); reloading.Err() == nil; time.Sleep(100 * time.Millisecond) {
						if _, err := s.call(tool, nil); err != nil {
							t.Errorf("%s: %s: %v", mode, tool, err)
						}
					}
				})
			}
			time.Sleep(10 * time.Second)
			s.addBase("2.0.0", mode, 0)
			reloaded()
			callers.Wait()
			s.wantResult("top/run", nil, `"2.0.0"`)
		})
	}
}

func TestOtherTimeStillCountsBesideAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t)
		s.addBase("1.0.0", "handover", 20*time.Minute)
		s.addRelay("mid", "base", relayTo("base/quick"))
		s.addRelay("late", "base", func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			time.Sleep(3 * time.Second)
			_, _ = c.CallTool(ctx, "base/quick", object{})
			<-ctx.Done()
			return nil, ctx.Err()
		})
		began := time.Now()
		var reload sync.WaitGroup
		reload.Go(func() { s.addBase("2.0.0", "handover", 0) })
		defer reload.Wait()
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := s.CallTool(ctx, "mid/run", nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Minute {
			t.Errorf("a caller's own deadline of a minute: got %v after %v", err, time.Since(began))
		}
		s.wantFailure("mid/run", nil, host.Unavailable, `plugin "base" was not ready within 10m0s`)
		s.wantFailure("late/run", nil, host.Timeout)
		equal(t, time.Since(began).Round(time.Second), 20*time.Minute+2*time.Second)
	})
}

// BenchmarkClosedGate has calls arrive one by one at a plugin that is being reloaded.
func BenchmarkClosedGate(b *testing.B) {
	for _, calls := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			h, err := host.New(host.Options{})
			if err != nil {
				b.Fatal(err)
			}
			defer h.Close(context.Background())
			var unloading chan struct{}
			register := func() {
				const manifest = `{"name": "a", "version": "1.0.0", "timeout": "1h", "tools": [{"name": "run"}]}`
				if err := h.Register(b.Context(), manifest, "", plugin.Plugin{Tools: funcs{"run": echo}, OnUnload: func(context.Context, plugin.Call) (any, error) {
					if unloading != nil {
						unloading <- struct{}{}
						<-unloading
					}
					return nil, nil
				}}); err != nil {
					b.Error(err)
				}
			}
			register()
			for b.Loop() {
				var all sync.WaitGroup
				unloading = make(chan struct{})
				all.Go(register)
				<-unloading
				for range calls {
					arrived := make(chan struct{})
					all.Go(func() {
						if _, err := h.CallTool(&watched{Context: b.Context(), waits: arrived}, "a/run", nil); err != nil {
							b.Error(err)
						}
					})
					<-arrived
					runtime.Gosched() // whoever the arrival woke runs before the next
				}
				close(unloading)
				all.Wait()
				unloading = nil
			}
		})
	}
}

// watched is a context that tells when someone first waits on it.
type watched struct {
	context.Context
	once  sync.Once
	waits chan struct{}
}

func (w *watched) Done() <-chan struct{} {
	w.once.Do(func() { close(w.waits) })
	return w.Context.Done()
}
