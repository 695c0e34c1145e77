package main

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-plugin"
	"github.com/prometheus/procfs"

	"github.com/plughost/plughost/bench/internal/work"
)

// againstGoPlugin takes one measurement of our plugin and of go-plugin's two,
// with a new host and a new process in each round.
func (hn *harness) againstGoPlugin(ours func(*harness) (subject, error), measure func(subject) (float64, error)) comparison {
	variantOf := func(name string, prepare func(*harness) (subject, error)) variant {
		return hn.perRound(name, func(hn *harness) (float64, error) {
			s, err := prepare(hn)
			if err != nil {
				return 0, err
			}
			return measure(s)
		})
	}
	return comparison{ours: variantOf("plughost", ours), baselines: []variant{
		variantOf("net/rpc", overProtocol(plugin.ProtocolNetRPC)),
		variantOf("gRPC", overProtocol(plugin.ProtocolGRPC)),
	}}
}

// firstCall starts s and checks its first answer. It returns how long that
// answer took, and a function that repeats the call.
func firstCall(s subject, payload []byte) (again func() error, took time.Duration, err error) {
	start := time.Now()
	if err := s.start(); err != nil {
		return nil, 0, err
	}
	result, err := s.call(payload)
	if took = time.Since(start); err != nil {
		return nil, 0, err
	}
	return func() error {
		_, err := s.call(payload)
		return err
	}, took, work.Check(payload, result)
}

// afterFirstCall adapts a measurement that needs a process which has answered once.
func afterFirstCall(size int, measure func(s subject, call func() error) (float64, error)) func(subject) (float64, error) {
	return func(s subject) (float64, error) {
		call, _, err := firstCall(s, work.Payload(size))
		if err != nil {
			return 0, err
		}
		return measure(s, call)
	}
}

func hookLatency(size int, ours func(*harness) (subject, error)) func(*harness) (comparison, error) {
	return func(hn *harness) (comparison, error) {
		c := hn.againstGoPlugin(ours, afterFirstCall(size, func(_ subject, call func() error) (float64, error) { return hn.latency(call) }))
		c.extras = []variant{hn.rawPipes(work.Payload(size))}
		return c, nil
	}
}

func hookThroughput(hn *harness) (comparison, error) {
	return hn.againstGoPlugin((*harness).goPlugin, afterFirstCall(small, func(_ subject, call func() error) (rate float64, err error) {
		for _, window := range []time.Duration{hn.window / 4, hn.window} {
			var calls atomic.Int64
			start := time.Now()
			err = cmp.Or(err, callConcurrently(func() error { calls.Add(1); return call() }, func() bool { return time.Since(start) < window }))
			rate = float64(calls.Load()) / time.Since(start).Seconds()
		}
		return rate, err
	})), nil
}

func startToFirstCall(hn *harness) (comparison, error) {
	return hn.againstGoPlugin((*harness).goPlugin, func(s subject) (float64, error) {
		_, took, err := firstCall(s, work.Payload(small))
		return milliseconds(took), err
	}), nil
}

// pluginMemory measures after enough calls for the heap to have reached its working size.
func pluginMemory(hn *harness) (comparison, error) {
	return hn.againstGoPlugin((*harness).goPlugin, afterFirstCall(small, func(s subject, call func() error) (float64, error) {
		var calls atomic.Int64
		if err := callConcurrently(call, func() bool { return calls.Add(1) <= 20_000 }); err != nil {
			return 0, err
		}
		return residentMB(s.pid())
	})), nil
}

// reloadPause takes the longest call of those that a reload overlaps. A call that fails ends the run.
func reloadPause(hn *harness) (comparison, error) {
	return hn.againstGoPlugin((*harness).statefulGoPlugin, afterFirstCall(small, func(s subject, call func() error) (float64, error) {
		var (
			began, ended atomic.Bool
			mu           sync.Mutex
			longest      time.Duration
		)
		watched := func() error {
			took, err := timed(call)
			mu.Lock()
			defer mu.Unlock()
			if began.Load() {
				longest = max(longest, took)
			}
			return err
		}
		calls := make(chan error)
		go func() { calls <- callConcurrently(watched, func() bool { return !ended.Load() }) }()
		time.Sleep(hn.window / 4)
		before := s.pid()
		began.Store(true)
		err := s.reload()
		ended.Store(true)
		if err = errors.Join(err, <-calls); err == nil && s.pid() == before {
			err = errors.New("the reload did not replace the process")
		}
		return milliseconds(longest), err
	})), nil
}

func residentMB(pid int) (float64, error) {
	stat, err := processStat(pid)
	return float64(stat.ResidentMemory()) / (1 << 20), err
}

func processStat(pid int) (procfs.ProcStat, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}
