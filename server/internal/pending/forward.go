package pending

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
)

// Forward has the host that an id is from serve an admitted request, as if it had been sent there,
// and copies the reply to w as it comes. Body is what r.Body held. If r ends, so does the request there; if the database fails, that goes on.
//
// It declines, with false and nil, unless another host expects the id. With an error nothing has been
// written. A reply that breaks off later aborts the handler, as a lost connection would.
func (d *Desk) Forward(w http.ResponseWriter, r *http.Request, caller *access.Caller, body []byte, id string) (served bool, _ error) {
	if !d.Elsewhere(id) {
		return false, nil
	}
	defer d.hold()()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	ticket := rand.Text()
	f := &forwarding{values: d.values, id: id, ticket: ticket, changed: d.values.Watch(ctx, replyKey(ticket))}
	unwritable := false
	defer func() {
		if unwritable || r.Context().Err() != nil {
			f.leave()
		}
	}()
	header := r.Header.Clone()
	header.Del("Authorization")
	header.Del("Cookie")
	taken, err := f.deliver(ctx, letter{caller.Identity(), r.Method, r.URL.RequestURI(), header, body})
	if !taken {
		return false, err
	}
	for begun := false; ; {
		p, err := f.next(ctx)
		switch {
		case errors.Is(err, errUnexpected):
			return false, nil
		case err != nil && begun:
			panic(http.ErrAbortHandler)
		case err != nil:
			return false, wire.Errorf(wire.Unavailable, "the host that asked has taken this answer, but what came of it is not known: %v", err)
		case p.Status == 0:
			continue
		case !begun:
			begun = true
			maps.Copy(w.Header(), p.Header)
			w.WriteHeader(p.Status)
		}
		if unwritable = write(w, p.Body) != nil; unwritable || p.Last {
			return true, nil
		}
	}
}

func write(w http.ResponseWriter, body []byte) error {
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Now().Add(patience)) // not every writer has deadlines, or can flush
	defer connection.SetWriteDeadline(time.Time{})
	defer connection.Flush()
	if len(body) == 0 {
		return nil
	}
	_, err := w.Write(body)
	return err
}

var errUnexpected = errors.New("the desk has no such id")

// A forwarding is the sender's end of one request and its reply.
type forwarding struct {
	values     fleet.Values
	id, ticket string
	changed    <-chan struct{}
	read       int  // the number of the last part
	open       bool // the desk may be serving the request
}

// deliver reports whether the desk has taken a letter. If not, it has been withdrawn.
func (f *forwarding) deliver(ctx context.Context, l letter) (taken bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	key := inboxOf(f.id[:nameLength]) + digestOf(f.id) + "/" + f.ticket
	f.open = true
	err := f.values.Put(ctx, key, 0, seal(f.id, f.ticket, l), patience)
	for began := time.Now(); err == nil; {
		f.pause(ctx)
		var left fleet.Value
		if left, err = f.values.Get(ctx, key); err != nil {
			break
		} else if left.Version == 0 {
			return true, nil
		} else if time.Since(began) < pickUpTimeout {
			continue
		}
		if err = f.values.Delete(ctx, key, left.Version); err == nil || errors.Is(err, fleet.ErrStale) {
			f.open = err != nil
			return f.open, nil
		}
	}
	return false, wire.Errorf(wire.Unavailable, "another host waits for this answer, and cannot be reached: %v", err)
}

func (f *forwarding) pause(ctx context.Context) {
	select {
	case <-f.changed:
	case <-time.After(replyInterval):
	case <-ctx.Done():
	}
}

// next waits for the next part of the reply, also through a short outage.
func (f *forwarding) next(ctx context.Context) (part, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	why := errors.New("that host has fallen silent")
	for ; ctx.Err() == nil; f.pause(ctx) {
		found, err := f.values.Get(ctx, replyKey(f.ticket))
		if err != nil && ctx.Err() == nil {
			why = err
		}
		if found.Version == 0 {
			continue
		}
		_ = f.values.Delete(ctx, replyKey(f.ticket), found.Version) // if it stays, the next look deletes it
		if string(found.Data) == markUnexpected {
			f.open = false
			return part{}, errUnexpected
		}
		if p, err := unseal[part](f.id, f.ticket, found.Data); err != nil || p.Number > f.read {
			f.read, f.open = p.Number, !p.Last
			return p, err
		}
	}
	return part{}, why
}

// leave tells the desk that the client has gone. If that fails, the request runs to its end.
func (f *forwarding) leave() {
	if !f.open {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = fleet.Update(ctx, f.values, replyKey(f.ticket), func(fleet.Value) ([]byte, time.Duration, error) {
			return []byte(markLeft), patience, nil
		})
	}()
}
