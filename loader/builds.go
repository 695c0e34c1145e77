package loader

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// buildLinger is how long a build goes on with nobody waiting for it. An edit
	// of the code during a long installation thus does not start that again.
	buildLinger = 10 * time.Second
	// progressEvery is how often those who wait hear of the installer's latest line.
	progressEvery = 500 * time.Millisecond
)

// builds runs one installer at a time for each key, however many wait for it.
type builds struct {
	running sync.WaitGroup
	slots   chan struct{} // one for each installer that runs

	mu     sync.Mutex
	byKey  map[string]*build // those under way
	latest map[string]*build // by owner
}

func newBuilds() *builds {
	return &builds{slots: make(chan struct{}, max(4, runtime.GOMAXPROCS(0))), byKey: map[string]*build{}, latest: map[string]*build{}}
}

type job struct {
	owner, key string
	// hold keeps the files that install reads, which may run on after whoever asked for it has gone.
	hold func() (release func())
	// install stores an environment, and holds it until release is called.
	install func(ctx context.Context, progress func(doing, line string)) (release func(), err error)
}

type build struct {
	cancel context.CancelFunc
	done   chan struct{} // closed once err is set
	err    error

	// These are guarded by builds.mu.
	waiters, owners int
	progress        string
	linger          *time.Timer
	release         func() // lets its result be swept
}

// await runs a job, or joins the run for its key. The result of an owner's latest build stays
// stored, so that code which fails to start can be mended with no second installation.
func (b *builds) await(ctx context.Context, report func(string), j job) error {
	run := b.join(j)
	defer b.leave(run)
	ticker, reported := time.NewTimer(progressEvery/10), ""
	defer ticker.Stop()
	for {
		select {
		case <-run.done:
			return run.err
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		b.mu.Lock()
		progress := run.progress
		b.mu.Unlock()
		if ticker.Reset(progressEvery); progress != reported {
			reported = progress
			report(progress)
		}
	}
}

func (b *builds) join(j job) *build {
	b.mu.Lock()
	defer b.mu.Unlock()
	run := b.byKey[j.key]
	if run == nil {
		run = b.startLocked(j)
	}
	if run.waiters++; run.linger != nil {
		run.linger.Stop()
	}
	run.owners++
	if earlier := b.latest[j.owner]; earlier != nil {
		if earlier.owners--; earlier.owners == 0 {
			earlier.dropLocked()
		}
	}
	b.latest[j.owner] = run
	return run
}

func (b *builds) startLocked(j job) *build {
	key, unhold := j.key, j.hold()
	ctx, cancel := context.WithCancel(context.Background())
	run := &build{done: make(chan struct{}), progress: "installing its packages: waiting for its turn"}
	run.cancel = func() {
		if cancel(); b.byKey[key] == run {
			delete(b.byKey, key)
		}
	}
	b.byKey[key] = run
	b.running.Go(func() {
		defer unhold()
		release, err := b.inTurn(ctx, j, func(doing, line string) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if run.progress = doing; line != "" {
				run.progress += ": " + shorten(line)
			}
		})
		b.mu.Lock()
		defer b.mu.Unlock()
		run.cancel()
		if run.release, run.err = release, err; run.owners == 0 {
			run.dropLocked()
		}
		close(run.done)
	})
	return run
}

func (b *builds) inTurn(ctx context.Context, j job, progress func(doing, line string)) (release func(), err error) {
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
		return j.install(ctx, progress)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *builds) leave(run *build) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if run.waiters--; run.owners == 0 {
		run.dropLocked()
	} else if run.waiters == 0 {
		run.linger = time.AfterFunc(buildLinger, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if run.waiters == 0 {
				run.cancel()
			}
		})
	}
}

// dropLocked ends a build that is no owner's latest, unless somebody still waits for it.
func (run *build) dropLocked() {
	if run.waiters > 0 {
		return
	}
	if run.cancel(); run.release != nil {
		run.release()
	}
}

// close ends all builds, and waits for that.
func (b *builds) close() {
	b.mu.Lock()
	for _, run := range b.byKey {
		run.cancel()
	}
	b.mu.Unlock()
	b.running.Wait()
}

func shorten(line string) string {
	const longest = 100
	if letters := []rune(strings.TrimSpace(line)); len(letters) > longest {
		return string(letters[:longest]) + "…"
	}
	return strings.TrimSpace(line)
}
