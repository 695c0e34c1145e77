package pending_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/pending"
	"github.com/plughost/plughost/testdata/flaky"
)

// A pair is two hosts that get no wake-ups. The one there expects id.
type pair struct {
	values            fleet.Memory
	here, there       *pending.Desk
	hereLine, farLine flaky.Line
	id                string
	unexpect          func()
}

func withPair(t *testing.T, serve pending.Handler, test func(*testing.T, *pair)) {
	synctest.Test(t, func(t *testing.T) {
		p, closing := &pair{}, make(chan struct{})
		p.hereLine, p.farLine = flaky.Line{To: &p.values, Quiet: true}, flaky.Line{To: &p.values, Quiet: true}
		hold := func() func() { return func() {} }
		p.here, p.there = pending.NewDesk(&p.hereLine, closing, hold, nil), pending.NewDesk(&p.farLine, closing, hold, serve)
		p.id = p.there.NewID()
		p.unexpect = p.there.Expect(p.id)
		test(t, p)
		close(closing)
		time.Sleep(time.Minute)
		if left, _ := p.values.List(t.Context(), ""); len(left) > 0 {
			t.Errorf("%d values are left", len(left))
		}
	})
}

func (p *pair) forward(ctx context.Context, id string) (_ *httptest.ResponseRecorder, served bool, _ error) {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, "POST", "/answer?a=b", nil)
	r.Header.Set("Authorization", "Bearer secret")
	r.Header.Set("Accept", "text/plain")
	served, err := p.here.Forward(w, r, access.NewTable().ByName(host.AdminCaller), []byte("the answer"), id)
	return w, served, err
}

func TestALongSlowReplyArrivesWholeThroughAShortOutage(t *testing.T) {
	long := strings.Repeat("0123456789", 250_000)
	withPair(t, func(w http.ResponseWriter, r *http.Request, from access.Identity) {
		body, _ := io.ReadAll(r.Body)
		time.Sleep(time.Minute)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprintln(w, from.Name, r.URL, r.Header, string(body))
		fmt.Fprint(w, long)
	}, func(t *testing.T, p *pair) {
		go func() {
			time.Sleep(time.Minute)
			p.farLine.Deaf.Store(true)
			time.Sleep(3 * time.Second)
			p.farLine.Deaf.Store(false)
		}()
		w, served, err := p.forward(t.Context(), p.id)
		first, rest, _ := strings.Cut(w.Body.String(), "\n")
		if !served || err != nil || w.Code != http.StatusTeapot || w.Header().Get("Retry-After") != "1" ||
			first != "admin /answer?a=b map[Accept:[text/plain]] the answer" || rest != long {
			t.Errorf("got %t, %v, %d, %q and %d bytes", served, err, w.Code, first, len(rest))
		}
	})
}

func TestTheDatabaseSeesNeitherIDNorAnswer(t *testing.T) {
	withPair(t, nil, func(t *testing.T, p *pair) {
		p.unexpect()
		p.farLine.Down.Store(true)
		go p.forward(t.Context(), p.id)
		synctest.Wait()
		stored, _ := p.values.List(t.Context(), "")
		for key, value := range stored {
			if strings.Contains(key, p.id) || bytes.Contains(value.Data, []byte("answer")) {
				t.Errorf("%s holds %q", key, value.Data)
			}
		}
		if len(stored) != 1 {
			t.Errorf("%d values are stored", len(stored))
		}
	})
}

func TestWhatNoOtherHostExpectsIsDeclined(t *testing.T) {
	withPair(t, nil, func(t *testing.T, p *pair) {
		declined := func(id string, within time.Duration) {
			t.Helper()
			began := time.Now()
			if _, served, err := p.forward(t.Context(), id); served || err != nil || time.Since(began) > within {
				t.Errorf("got %t, %v after %v", served, err, time.Since(began))
			}
		}
		declined("made-up", 0)
		declined(p.here.NewID(), 0)
		declined(p.there.NewID(), time.Second)
		p.unexpect()
		time.Sleep(time.Second)
		before := p.farLine.Queries.Load()
		declined(p.id, 4*time.Second)
		if p.farLine.Queries.Load() != before {
			t.Error("a desk that expects nothing makes queries")
		}
	})
}

func TestEachEndNoticesThatTheOtherHasGone(t *testing.T) {
	var cancelled time.Time
	wait := func(_ http.ResponseWriter, r *http.Request, _ access.Identity) {
		select {
		case <-r.Context().Done():
			cancelled = time.Now()
		case <-time.After(time.Minute):
		}
	}
	withPair(t, wait, func(t *testing.T, p *pair) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		p.forward(ctx, p.id)
		time.Sleep(2 * time.Second)
		if synctest.Wait(); cancelled.IsZero() {
			t.Error("the request goes on without its client")
		}
		time.AfterFunc(5*time.Second, func() { p.farLine.Down.Store(true) })
		if _, _, err := p.forward(t.Context(), p.id); !errors.Is(err, wire.Unavailable) || !strings.Contains(err.Error(), "not known") {
			t.Errorf("got %v", err)
		}
		p.hereLine.Down.Store(true)
		if _, _, err := p.forward(t.Context(), p.id); !errors.Is(err, wire.Unavailable) || !strings.Contains(err.Error(), flaky.ErrDown.Error()) {
			t.Errorf("got %v", err)
		}
	})
}

func TestARequestRunsToItsEndThroughAnOutage(t *testing.T) {
	for name, length := range map[string]time.Duration{"long": time.Hour, "until the sender has given up": 10 * time.Second} {
		ended := errors.New("it has not ended")
		withPair(t, func(w http.ResponseWriter, r *http.Request, _ access.Identity) {
			time.Sleep(30 * time.Second)
			_, err := w.Write(make([]byte, 3<<20))
			ended = errors.Join(err, r.Context().Err())
		}, func(t *testing.T, p *pair) {
			time.AfterFunc(2*time.Second, func() { p.farLine.Down.Store(true) })
			time.AfterFunc(2*time.Second+length, func() { p.farLine.Down.Store(false) })
			if _, _, err := p.forward(t.Context(), p.id); !errors.Is(err, wire.Unavailable) {
				t.Errorf("%s: the client got %v", name, err)
			}
			time.Sleep(time.Minute)
			if synctest.Wait(); ended != nil {
				t.Errorf("%s: %v", name, ended)
			}
		})
	}
}
