package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

// burst calls a tool that serves one caller at a time. Together the calls take
// longer than its timeout and the grace after it.
func burst(r rig, callers int) {
	before := r.status()
	var calls sync.WaitGroup
	for n := range callers {
		calls.Go(func() {
			if result, err := r.try("serial", object{"n": n}); err != nil || string(result) != fmt.Sprint(n) {
				r.Errorf("caller %d got %s, %v", n, result, err)
			}
		})
	}
	calls.Wait()
	after := r.status()
	r.equal([]any{after.PID, after.Counts.Faults}, []any{before.PID, before.Counts.Faults})
}

func TestABurstOnAShellLoop(t *testing.T) {
	t.Parallel()
	burst(newRig(t, runtime{needs: "sh"}, map[string]string{
		"manifest.json": `{"name": "subject", "version": "1.0.0", "command": ["sh", "plugin.sh"], "tools": [{"name": "serial", "timeout": "2s"}]}`,
		"plugin.sh": `while read -r line; do
			id=${line#*'"id":'} n=${line##*'"n":'}
			case $line in
			*'"hello"'*) result='{"protocol":1}' ;;
			*) sleep 0.1; result=${n%%\}*} ;;
			esac
			echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
		done`,
	}), 75)
}

// In these plugins, block holds the only thread until a file exists.
var blockers = map[string]string{
	"plugin.mjs": `
import { existsSync } from "node:fs";
let runs = 0;
export function block(ctx, { file }) {
  ctx.log("blocking");
  while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
}
export const hang = block, quick = () => ++runs, count = () => runs, sync = () => 0;
export function check() { runs++ }`,
	"plugin.py": `
import os, time
runs = []
async def block(ctx, args):
    ctx.log("blocking")
    while not os.path.exists(args["file"]): time.sleep(0.01)
hang = block
async def quick(ctx, args): runs.append(1)
async def count(ctx, args): return len(runs)
def sync(ctx, args): pass
check = quick`,
}

const blockerFields = `"events": [{"name": "check", "timeout": "100ms"}], "tools": [
	{"name": "block"}, {"name": "count"}, {"name": "sync"}, {"name": "quick", "timeout": "100ms"}, {"name": "hang", "timeout": "100ms"}]`

func TestACallThatTimesOutInTheQueueIsNoFaultAndDoesNotRun(t *testing.T) {
	t.Parallel()
	for entry, code := range blockers {
		t.Run(entry, func(t *testing.T) {
			r := start(t, blockerFields, entry, code)
			pid, file := r.status().PID, filepath.Join(t.TempDir(), "go")
			blocked := make(chan error)
			go func() {
				_, err := r.try("block", object{"file": file})
				blocked <- err
			}()
			r.logged("blocking")
			for range 3 {
				_, err := r.try("quick", nil)
				r.failed(err, host.Timeout, "subject", "busy with earlier calls")
			}
			_, err := r.host.Emit(r.ctx, "check", nil)
			r.failed(err, host.Timeout, "subject", "busy with earlier calls")
			if entry == "plugin.py" {
				r.call("sync", nil) // another thread has now read the cancellations
			}
			r.must(os.WriteFile(file, nil, 0o600))
			r.must(<-blocked)
			r.equal(r.call("count", nil), 0)
			r.equal([]any{r.status().PID, r.status().Counts.Faults}, []any{pid, 0})
		})
	}
}

func TestAHandlerThatHangsIsFoundAndCountsOnce(t *testing.T) {
	r := start(t, blockerFields, "plugin.mjs", blockers["plugin.mjs"])
	pid := r.status().PID
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			_, err := r.try("hang", object{"file": filepath.Join(r.dir, "never")})
			r.failed(err, host.Timeout, "subject", "within 100ms")
		})
	}
	calls.Wait()
	if faults := r.status().Counts.Faults; faults == 0 || faults > 10 { // on a slow machine, some are sent after the first has timed out
		t.Errorf("%d faults, want the handler's own", faults)
	}
	for status := r.status(); status.PID == pid || status.State != "active"; status = r.status() {
		select {
		case <-r.ctx.Done():
			t.Fatalf("it was not restarted: %+v", status)
		case <-time.After(50 * time.Millisecond):
		}
	}
	r.equal(r.call("count", nil), 0)
}

func TestCallsThatWaitForALockInTheHostAreNotStuck(t *testing.T) {
	t.Parallel()
	const callers = 65 // together longer than the timeout and the grace after it
	var mu sync.Mutex
	var loads atomic.Int32
	var handlers sync.WaitGroup
	handlers.Add(callers)
	r := newRig(t, runtime{needs: "go"}, nil)
	r.must(r.host.Register(r.ctx, `{"name": "subject", "version": "1.0.0", "tools": [{"name": "t", "timeout": "500ms"}]}`, "", plugin.Plugin{
		OnLoad: func(context.Context, plugin.Call, json.RawMessage) error { loads.Add(1); return nil },
		Tools: map[string]plugin.Func{"t": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			defer handlers.Done()
			mu.Lock()
			defer mu.Unlock()
			time.Sleep(100 * time.Millisecond)
			return nil, nil
		}},
	}))
	for range callers {
		go r.try("t", nil)
	}
	handlers.Wait()
	r.must(r.host.Settle(r.ctx))
	r.equal(loads.Load(), 1)
}
