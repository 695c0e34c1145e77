package server_test

import (
	"context"
	"net/http/httptest"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/server"
)

// lastCall is a history that remembers one call, and what it was last asked.
type lastCall struct {
	*observe.Journal
	mu    sync.Mutex
	call  inspect.CallRecord
	asked inspect.CallQuery
}

func newHistory() *lastCall { return &lastCall{Journal: observe.NewJournal(0)} }

func (*lastCall) Open(string) error                             { return nil }
func (*lastCall) Close() error                                  { return nil }
func (*lastCall) Err() error                                    { return nil }
func (*lastCall) BeginCall(context.Context, inspect.CallRecord) {}

func (l *lastCall) AddCall(c inspect.CallRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.call, l.call.Time = c, time.Now()
}

func (l *lastCall) Calls(_ context.Context, q inspect.CallQuery) (inspect.CallPage, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked = q
	return inspect.CallPage{Calls: []inspect.CallRecord{l.call}, Cursors: inspect.Cursors{Next: 7}}, nil
}

func (*lastCall) Summary(context.Context, inspect.CallQuery) (inspect.CallSummary, error) {
	return inspect.CallSummary{StepMS: 1000, Buckets: []inspect.CallBucket{{Time: time.Now(), Calls: 1}}}, nil
}

func serveHistory(t *testing.T, history host.History) testServer {
	h, err := host.New(host.Options{History: history})
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(server.New(h, server.Options{Tokens: []string{adminToken}}))
	t.Cleanup(func() { _ = h.Close(context.Background()); web.Close() })
	return testServer{T: t, host: h, url: web.URL}
}

func TestOptionsOfCalls(t *testing.T) {
	history := newHistory()
	s := serveHistory(t, history)
	noon := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	for options, want := range map[string]inspect.CallQuery{
		"":                                {Paging: inspect.Paging{Limit: 1000}},
		"caller=&tool=&outcome=&since=":   {Paging: inspect.Paging{Limit: 1000}},
		"limit=5&after=9&caller=ann":      {Caller: "ann", Paging: inspect.Paging{Limit: 5, After: 9}},
		"last=5&before=9&tool=crm/*":      {Tool: "crm/*", Paging: inspect.Paging{Limit: 5, Before: 9, Newest: true}},
		"outcome=ok,denied&before=9":      {Outcomes: []string{"ok", "denied"}, Paging: inspect.Paging{Limit: 1000, Before: 9, Newest: true}},
		"since=2030-01-31T13:00:00+01:00": {Period: inspect.Period{Since: noon}, Paging: inspect.Paging{Limit: 1000}},
	} {
		s.admin("GET /v1/calls?"+options, "").want(200, `"next":"7"`)
		got := history.asked
		if got.Since = got.Since.UTC(); len(got.Outcomes) == 0 {
			got.Outcomes = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("?%s asks for %+v, want %+v", options, got, want)
		}
	}
	s.admin("GET /v1/calls?since=1d12h", "").want(200)
	if ago := time.Since(history.asked.Since).Round(time.Hour); ago != 36*time.Hour {
		t.Errorf("1d12h is %s ago", ago)
	}
	for options, advice := range map[string]string{
		"outcome=error": "takes ok, invalid", "since=yesterday": "2h or 7d", "since=-2h": "2h or 7d", "since=1h&until=2h": "is before",
		"tool=[a": "glob", "after=first": `the \"next\" of`, "last=1&after=2": "page forwards", "limit=0": "from 1 up", "user=ann": "takes caller",
	} {
		s.admin("GET /v1/calls?"+options, "").want(400, advice)
	}
}

func TestWithoutAHistoryOnlyTheJournalIsKept(t *testing.T) {
	s := serveHistory(t, nil).withKit()
	s.admin("GET /v1/calls", "").want(404, "host.Options.History")
	s.admin("GET /v1/calls/summary", "").want(404, "host.Options.History")
	newest := s.admin("GET /v1/journal?search=KIT+load&last=1", "")
	newest.want(200, `"active"`)
	s.admin("GET /v1/journal?before="+newest.field("previous"), "").want(200, `"starting"`)
	s.admin("GET /v1/journal?search=kit+absent", "").want(200, `{"entries":[]}`)
}
