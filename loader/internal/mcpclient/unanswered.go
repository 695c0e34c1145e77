package mcpclient

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

// abandonedFor is how long a silent server is taken to work on a call that was given
// up. Many do go on, and then send no response that would tell when they are done.
const abandonedFor = 10 * time.Minute

var (
	errNoCall       = errors.New("it came during no call")
	errOtherClients = errors.New("the server was working for several clients, and did not say which it meant")
	errAbandoned    = errors.New("the server may still be working on another client's call that was cancelled or timed out; that counts for 10 minutes, or until a reload")
)

// unanswered are the requests of calls on which a server may be working. On a pipe, and on
// a stream that belongs to no request, they are all that tells whom a message is for.
type unanswered struct {
	mu     sync.Mutex
	works  []*work // oldest first
	owner  *string // of the first call
	shared bool    // a later one had another
}

// A work is one of those requests. It outlasts a call that is given up, and holds none of its arguments.
type work struct {
	client any
	token  string
	life   context.Context
	end    context.CancelFunc

	// These are set once the call is given up.
	caller  wire.Caller // stands in for it
	expiry  *time.Timer
	silence time.Duration // after which it expires
}

func (u *unanswered) add(call *Call) *work {
	client := call.Client()
	u.mu.Lock()
	if u.owner == nil {
		u.owner = new(client.Owner)
	}
	u.shared = u.shared || *u.owner != client.Owner
	u.mu.Unlock()
	return u.begin(&work{client: client.ID, token: call.token})
}

// isShared reports whether the server has worked for more than one caller.
func (u *unanswered) isShared() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.shared
}

// forNobody makes a request that clients share, such as a subscription. What the
// server says of it must not be taken to be about a call that happens to run.
func (u *unanswered) forNobody(request func() error) error {
	defer u.remove(u.begin(&work{client: u}))
	return request()
}

func (u *unanswered) begin(w *work) *work {
	w.life, w.end = context.WithCancel(context.Background())
	u.mu.Lock()
	defer u.mu.Unlock()
	u.works = append(u.works, w)
	return w
}

func (u *unanswered) remove(w *work) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if i := slices.Index(u.works, w); i >= 0 {
		u.works = slices.Delete(u.works, i, i+1)
	}
	if w.end(); w.expiry != nil {
		w.expiry.Stop()
	}
}

func (u *unanswered) abandon(w *work, call *Call) {
	u.mu.Lock()
	defer u.mu.Unlock()
	w.caller, w.silence = call.Peer(), max(abandonedFor, call.deadline.timeout)
	w.expiry = time.AfterFunc(w.silence, func() { u.remove(w) })
}

func (u *unanswered) hasAbandoned() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.works, func(w *work) bool { return w.expiry != nil })
}

// noteProgress keeps a work that was given up, since the server is still at it.
func (u *unanswered) noteProgress(token string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, w := range u.works {
		if w.token == token && w.expiry != nil {
			w.expiry.Reset(w.silence)
		}
	}
}

// suspects returns the tokens of the calls that a message may be about, if they are all
// of one client. x is the request on whose stream it came, or nil.
func (u *unanswered) suspects(x *exchange) (tokens []string, _ error) {
	if x != nil && x.work != nil {
		return []string{x.work.token}, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if x != nil || len(u.works) == 0 {
		return nil, errNoCall
	}
	for _, w := range u.works {
		if w.client != u.works[0].client {
			return nil, errOtherClients
		}
		tokens = append(tokens, w.token)
	}
	return tokens, nil
}

// addressees returns those of the calls with these tokens that have not ended, with the one to ask first.
// Peers are the callers of all others, ended or not, since their hooks have a say too.
func (c *Client) addressees(tokens []string) (calls []*Call, peers []wire.Caller) {
	for _, token := range tokens {
		if call := c.running(token); call != nil {
			calls = append(calls, call)
		}
	}
	if calls == nil {
		return nil, nil
	}
	// A stateless client hears nothing more of a call until it has answered, which it may never do.
	first := max(0, slices.IndexFunc(calls, func(call *Call) bool { return call.asked.Load() == 0 }))
	calls[0], calls[first] = calls[first], calls[0]
	c.unanswered.mu.Lock()
	defer c.unanswered.mu.Unlock()
	for _, call := range calls[1:] {
		peers = append(peers, call.Caller)
	}
	for _, w := range c.unanswered.works {
		if w.expiry != nil && slices.Contains(tokens, w.token) {
			peers = append(peers, w.caller)
		}
	}
	return calls, peers
}
