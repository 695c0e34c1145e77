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
func (l *lab) againstGoPlugin(ours func(*lab) (subject, error), measure func(subject) (float64, error)) contest {
	under := func(name string, prepare func(*lab) (subject, error)) side {
		return l.afresh(name, func(l *lab) (float64, error) {
			s, err := prepare(l)
			if err != nil {
				return 0, err
			}
			return measure(s)
		})
	}
	return contest{ours: under("plughost", ours), rivals: []side{
		under("net/rpc", overProtocol(plugin.ProtocolNetRPC)),
		under("gRPC", overProtocol(plugin.ProtocolGRPC)),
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

// running adapts a measurement that needs a process which has answered once.
func running(size int, measure func(s subject, call func() error) (float64, error)) func(subject) (float64, error) {
	return func(s subject) (float64, error) {
		call, _, err := firstCall(s, work.Payload(size))
		if err != nil {
			return 0, err
		}
		return measure(s, call)
	}
}

func hookLatency(size int, ours func(*lab) (subject, error)) func(*lab) (contest, error) {
	return func(l *lab) (contest, error) {
		c := l.againstGoPlugin(ours, running(size, func(_ subject, call func() error) (float64, error) { return l.latency(call) }))
		c.beside = []side{l.rawPipes(work.Payload(size))}
		return c, nil
	}
}

func hookThroughput(l *lab) (contest, error) {
	return l.againstGoPlugin((*lab).goPlugin, running(small, func(_ subject, call func() error) (rate float64, err error) {
		for _, window := range []time.Duration{l.window / 4, l.window} {
			var calls atomic.Int64
			start := time.Now()
			err = cmp.Or(err, crowd(func() error { calls.Add(1); return call() }, func() bool { return time.Since(start) < window }))
			rate = float64(calls.Load()) / time.Since(start).Seconds()
		}
		return rate, err
	})), nil
}

func startToFirstCall(l *lab) (contest, error) {
	return l.againstGoPlugin((*lab).goPlugin, func(s subject) (float64, error) {
		_, took, err := firstCall(s, work.Payload(small))
		return milliseconds(took), err
	}), nil
}

// pluginMemory looks after enough calls for the heap to have reached its working size.
func pluginMemory(l *lab) (contest, error) {
	return l.againstGoPlugin((*lab).goPlugin, running(small, func(s subject, call func() error) (float64, error) {
		var calls atomic.Int64
		if err := crowd(call, func() bool { return calls.Add(1) <= 20_000 }); err != nil {
			return 0, err
		}
		return residentMB(s.pid())
	})), nil
}

// reloadPause takes the longest call of those that a reload overlaps. A call that fails ends the run.
func reloadPause(l *lab) (contest, error) {
	return l.againstGoPlugin((*lab).statefulGoPlugin, running(small, func(s subject, call func() error) (float64, error) {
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
		go func() { calls <- crowd(watched, func() bool { return !ended.Load() }) }()
		time.Sleep(l.window / 4)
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
