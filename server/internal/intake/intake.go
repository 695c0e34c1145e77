// Package intake reads the bodies of requests, and bounds the bytes that all of
// them hold at once.
//
// A body takes room in a lane from when it arrives until it has been answered.
// Each kind has a lane of its own, so that large calls cannot keep smaller ones
// or the operator waiting. A small body takes no room.
package intake

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
)

// The largest body of each size.
const (
	small  = 64 << 10
	medium = 1 << 20
	large  = wire.MaxMessage
	upload = loader.MaxUpload * 3 / 2 // the largest archive in base64, and its config
)

const (
	maxWait    = 30 * time.Second
	retryAfter = 5 * time.Second
)

type Kind int

const (
	Anonymous Kind = iota // it has no token, so its body must be small
	Call
	Command // the operator's
	Upload  // of a deployment, which may take minutes to be answered
)

func (k Kind) limit() int64 {
	switch k {
	case Anonymous:
		return small
	case Upload:
		return upload
	}
	return large
}

// Intake is safe for concurrent use.
type Intake struct {
	closing                                    <-chan struct{}
	mediumCalls, largeCalls, commands, uploads *semaphore.Weighted
}

// New returns an Intake that keeps nobody waiting once closing is closed.
func New(closing <-chan struct{}) *Intake {
	return &Intake{
		closing:     closing,
		mediumCalls: semaphore.NewWeighted(32 * medium),
		largeCalls:  semaphore.NewWeighted(3 * large),
		commands:    semaphore.NewWeighted(large),
		uploads:     semaphore.NewWeighted(2 * upload),
	}
}

// Serve reads r's body, and holds its room while handle runs. It returns a refusal, or handle's error.
func (in *Intake) Serve(w http.ResponseWriter, r *http.Request, kind Kind, handle func(w http.ResponseWriter, body []byte) error) error {
	limit := kind.limit()
	if r.ContentLength > limit {
		return tooLarge(kind)
	}
	if r.Body == nil || r.Body == http.NoBody {
		return handle(&pacedWriter{ResponseWriter: w}, nil)
	}
	source := &pacedReader{body: r.Body, connection: http.NewResponseController(w), began: time.Now()}
	// Room is taken only for a sender that has begun to deliver.
	body, err := source.fill(nil, r.ContentLength, small)
	switch {
	case err != nil:
		return err
	case len(body) <= small:
		return handle(&pacedWriter{ResponseWriter: w}, body)
	case kind == Anonymous:
		return tooLarge(kind)
	}

	lane, room := in.laneFor(kind, r.ContentLength)
	if err := in.await(r.Context(), lane, room); err != nil {
		_, _ = io.CopyN(io.Discard, source.restarted(), limit) // a client that is cut off while it sends may never read the answer
		return err
	}
	defer func() { lane.Release(room) }()
	if body, err = source.restarted().fill(body, r.ContentLength, int(limit)); err != nil {
		return err
	} else if len(body) > int(limit) {
		return tooLarge(kind)
	}
	spare := max(room-int64(cap(body)), 0)
	lane.Release(spare)
	room -= spare
	return handle(&pacedWriter{ResponseWriter: w, heavy: true}, body)
}

// laneFor takes a length of -1, which is unknown, for the largest.
func (in *Intake) laneFor(kind Kind, length int64) (lane *semaphore.Weighted, room int64) {
	if length <= small {
		length = kind.limit()
	}
	switch {
	case kind == Command:
		return in.commands, length
	case kind == Upload:
		return in.uploads, length
	case length <= medium:
		return in.mediumCalls, length
	}
	return in.largeCalls, length
}

// await takes room, in the order of arrival.
func (in *Intake) await(ctx context.Context, lane *semaphore.Weighted, room int64) error {
	if lane.TryAcquire(room) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	go func() {
		select {
		case <-in.closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	if lane.Acquire(ctx, room) != nil {
		return busy()
	}
	return nil
}

func busy() error {
	return &wire.Error{Code: wire.Unavailable, RetryAfter: retryAfter,
		Message: "the host is busy with other large requests, and has not begun this one; send it again later"}
}

func tooLarge(kind Kind) error {
	switch kind {
	case Anonymous:
		return wire.Errorf(wire.TooLarge, "the body is over the limit of %d KB for a request without a token", small>>10)
	case Upload:
		return wire.Errorf(wire.TooLarge, "the body is over the limit of %d MB for a deployment; deploy fewer plugins at once", upload>>20)
	}
	return wire.Errorf(wire.TooLarge, "the body is over the limit of %d MB", large>>20)
}

// maxBacklog is more than the lanes let through at once.
const maxBacklog = 8 * large

// A Backlog bounds the input of calls that a lane cannot see: those that outlast
// their request, as when they wait for a confirmation, and those of an upgraded
// connection. The zero value is ready.
type Backlog struct{ bytes atomic.Int64 }

// Add counts a call's input until done, or refuses the call at once.
func (b *Backlog) Add(size int) (done func(), err error) {
	if size <= small {
		return func() {}, nil
	}
	done = func() { b.bytes.Add(-int64(size)) }
	if b.bytes.Add(int64(size)) > maxBacklog {
		done()
		return nil, busy()
	}
	return done, nil
}
