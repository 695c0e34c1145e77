package mcpserver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

const (
	maxSubscriptions = 10_000 // of one caller's clients
	// maxChanged is how many changed parts of a resource may wait for a slow client.
	// In place of more it is told of the whole.
	maxChanged = 100

	minResubscribe, maxResubscribe = 100 * time.Millisecond, time.Minute
)

// A subscription is a client's, and so outlasts the server that has the resource.
type subscription struct {
	server  *Server
	request *request
	uri     string

	mu      sync.Mutex
	changed map[string]bool // by URI
	news    chan struct{}   // signals that something has
}

// subscribe has a session follow a resource, until it unsubscribes or ends.
func (s *Server) subscribe(ctx context.Context, r *request) (object, error) {
	c, uri := s.clientOf(r.session), r.subject.name
	until, end := context.WithCancel(c.life)
	defer context.AfterFunc(ctx, end)()
	sub, err := s.beginSubscription(until, r, uri)
	if err != nil {
		end()
		return nil, err
	}
	if shared := s.sessions.replica(r.session.ID()); shared != nil {
		defer end() // a server has accepted it, and the host with the stream takes it from the record
		return object{}, shared.subscribe(uri)
	}
	c.replaceSubscription(uri, end)
	go sub.report(until, nil)
	return object{}, nil
}

func (s *Server) unsubscribe(session *mcp.ServerSession, uri string) (object, error) {
	if shared := s.sessions.replica(session.ID()); shared != nil {
		shared.unsubscribe(uri)
	} else {
		s.clientOf(session).replaceSubscription(uri, nil)
	}
	return object{}, nil
}

func (c *client) replaceSubscription(uri string, end context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if previous := c.subscriptions[uri]; previous != nil {
		previous()
	}
	if c.subscriptions[uri] = end; end == nil {
		delete(c.subscriptions, uri)
	}
}

type acknowledgedKey struct{}

// listen follows the resources that a stateless client names, for as long as its request lasts.
// The SDK does the rest, and acknowledges only those that are left in the request.
func (s *Server) listen(ctx context.Context, r *mcp.SubscriptionsListenRequest, next func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	wanted := r.Params.Notifications
	inFleet, _ := ctx.Value(listeningKey{}).(*listening)
	if wanted == nil || len(wanted.ResourceSubscriptions) == 0 && inFleet == nil {
		return next(ctx)
	}
	if err := s.awaitStart(ctx); err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	begin := s.beginSubscription
	if inFleet != nil && inFleet.resumed {
		begin = s.takeUpSubscription
	}
	var subs []*subscription
	begun, seen := newRequest(ctx, r, subject{}, ""), map[string]bool{}
	wanted.ResourceSubscriptions = slices.DeleteFunc(wanted.ResourceSubscriptions, func(uri string) bool {
		if seen[uri] {
			return true
		}
		seen[uri] = true
		sub, err := begin(ctx, begun, uri)
		if err == nil {
			subs = append(subs, sub)
		}
		return err != nil
	})
	return next(context.WithValue(ctx, acknowledgedKey{}, func() { // no news may come before that
		if inFleet != nil {
			tellAllChanged(ctx, r.Session)
		}
		for _, sub := range subs {
			go sub.report(ctx, object{mcp.MetaKeySubscriptionID: r.ID.Raw()})
		}
	}))
}

// watchSending is middleware for the SDK.
func (s *Server) watchSending(next mcp.MethodHandler) mcp.MethodHandler {
	s.sender = next
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if acknowledged, ok := ctx.Value(acknowledgedKey{}).(func()); ok && method == "notifications/subscriptions/acknowledged" {
			defer acknowledged()
		}
		return next(ctx, method, request)
	}
}

// beginSubscription subscribes until ctx ends. A server that is away is no error: it is subscribed to once it is back.
func (s *Server) beginSubscription(ctx context.Context, r *request, uri string) (*subscription, error) {
	return s.startSubscription(ctx, r, uri, (*subscription).renew)
}

// takeUpSubscription goes on with one that another host had, as if it had been lost.
func (s *Server) takeUpSubscription(ctx context.Context, r *request, uri string) (*subscription, error) {
	return s.startSubscription(ctx, r, uri, func(*subscription, context.Context) (<-chan struct{}, error) { return nil, nil })
}

func (s *Server) startSubscription(ctx context.Context, r *request, uri string, first func(*subscription, context.Context) (lost <-chan struct{}, _ error)) (*subscription, error) {
	if s.subscriptions.Add(1) > maxSubscriptions {
		s.subscriptions.Add(-1)
		return nil, wire.Errorf(host.TooLarge, "this caller has %d subscriptions already", maxSubscriptions)
	}
	sub := &subscription{server: s, request: r, uri: uri, changed: map[string]bool{}, news: make(chan struct{}, 1)}
	lost, err := first(sub, ctx)
	if err != nil && !isOutage(err) {
		s.subscriptions.Add(-1)
		return nil, err
	}
	context.AfterFunc(ctx, func() { s.subscriptions.Add(-1) })
	go sub.keep(ctx, lost)
	return sub, nil
}

func isOutage(err error) bool {
	return errors.Is(err, host.Unavailable) || errors.Is(err, host.Timeout) || errors.Is(err, host.PluginFault)
}

// renew subscribes at whichever server has the resource now.
func (sub *subscription) renew(ctx context.Context) (lost <-chan struct{}, err error) {
	s := sub.server
	task := s.backgroundTask(sub.request, sub.request.client())
	err = s.atResource(ctx, wire.Subscription, sub.uri, func(at place) (err error) {
		lost, err = task.Subscribe(ctx, at.Offer, sub.uri, func(uri string) {
			if s.allowsResourcesOf(at.Plugin) { // the list may have changed since
				sub.note(uri)
			}
		})
		return err
	})
	return lost, err
}

// keep renews the subscription whenever it is lost, which a nil lost is already. The client
// is then told of a change, since nobody knows what has happened in between.
func (sub *subscription) keep(ctx context.Context, lost <-chan struct{}) {
	h, pause := sub.server.host, minResubscribe
	for {
		began := time.Now()
		if lost != nil && !sub.server.await(ctx, lost, nil) {
			return
		}
		if time.Since(began) > pause { // it held, so this is no server that ends each at once
			pause = minResubscribe
		} else if pause = min(2*pause, maxResubscribe); !sub.server.await(ctx, h.Changed(), time.After(pause)) {
			return
		}
		changed := h.Changed()
		var err error
		if lost, err = sub.renew(ctx); err == nil {
			sub.note(sub.uri)
		} else if !isOutage(err) { // only another set of plugins can help
			if pause = minResubscribe; !sub.server.await(ctx, changed, nil) {
				return
			}
		}
	}
}

// await waits for a signal or a timer, and reports false if ctx or the host ends first.
func (s *Server) await(ctx context.Context, signal <-chan struct{}, timer <-chan time.Time) bool {
	select {
	case <-signal:
	case <-timer:
	case <-ctx.Done():
	case <-s.host.Closing():
	}
	return ctx.Err() == nil && !isClosed(s.host.Closing())
}

func (sub *subscription) note(uri string) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	if len(sub.changed) >= maxChanged {
		uri = sub.uri
	}
	sub.changed[uri] = true
	wakeup.Signal(sub.news)
}

// report sends the client its news, with some _meta.
func (sub *subscription) report(ctx context.Context, meta object) {
	for sub.server.await(ctx, sub.news, nil) {
		sub.mu.Lock()
		uris := slices.Sorted(maps.Keys(sub.changed))
		clear(sub.changed)
		sub.mu.Unlock()
		for _, uri := range uris {
			params := object{"uri": uri}
			if meta != nil {
				params["_meta"] = meta
			}
			_, _ = sub.server.send(ctx, sub.request.session, "notifications/resources/updated", jsondoc.Encode(params)) // a client that has left cannot be told
		}
	}
}
