package server

import (
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/timespan"
)

// callsPerPage is the size of a page that the request leaves open.
const callsPerPage = 1000

func (s *server) listCalls(w http.ResponseWriter, r *request) error {
	q := r.query("caller", "tool", "host", "outcome", "since", "until", "limit", "after", "last", "before")
	selection := s.selectCalls(q)
	if selection.Paging = q.paging(inspect.Paging{Limit: callsPerPage}); q.err != nil {
		return q.err
	}
	page, err := s.host.Calls(r.Context(), selection)
	if err != nil {
		return err
	}
	return reply(w, page)
}

func (s *server) summariseCalls(w http.ResponseWriter, r *request) error {
	q := r.query("caller", "tool", "host", "outcome", "since", "until")
	selection := s.selectCalls(q)
	if q.err != nil {
		return q.err
	}
	summary, err := s.host.CallSummary(r.Context(), selection)
	if err != nil {
		return err
	}
	return reply(w, summary)
}

func (s *server) journal(w http.ResponseWriter, r *request) error {
	q := r.query("plugin", "host", "search", "outcome", "since", "until", "follow", "last", "before")
	selection := inspect.JournalQuery{
		Host: s.selectHost(q), Plugin: q.Get("plugin"), Search: q.Get("search"), Period: q.period(), Paging: q.paging(inspect.Paging{Newest: true}),
		Outcomes: q.choices("outcome", "replaced", "reconfigured", "rolled_back", "refused", "crashed", "gap", "installed", "approved", "denied"),
	}
	follow := q.follows(r, "last", "before")
	if q.err != nil {
		return q.err
	}
	if follow {
		stream(w, s.host.FollowJournal(r.Context(), selection))
		return nil
	}
	page, err := s.host.SearchJournal(r.Context(), selection)
	if err != nil {
		return err
	}
	return reply(w, page)
}

// unalias returns the full name of the tool or offer that MCP clients and models know by a name, or else that name.
func (s *server) unalias(name string) string {
	if !strings.Contains(name, "__") {
		return name
	}
	for _, p := range s.host.Plugins() {
		for _, u := range p.Usage {
			if host.Alias(p.Name, u.Name) == name {
				return p.Name + "/" + u.Name
			}
		}
	}
	return name
}

func (s *server) selectCalls(q *query) inspect.CallQuery {
	if _, err := path.Match(q.Get("tool"), ""); err != nil {
		q.refuse(`?tool= must be a name or a glob such as crm/*, not %.40q; put a backslash before a "[" that is part of a name`, q.Get("tool"))
	}
	return inspect.CallQuery{
		Host: s.selectHost(q), Caller: q.Get("caller"), Tool: s.unalias(q.Get("tool")), Period: q.period(),
		Outcomes: q.choices("outcome", "ok", "invalid", "unauthorized", "denied", "not_found", "conflict", "too_large", "tool_error", "confirmation_required",
			"rate_limited", "plugin_fault", "unavailable", "timeout", "canceled", inspect.UnknownOutcome),
	}
}

func (s *server) selectHost(q *query) string {
	if q.Get("host") != "" && !s.host.InFleet() {
		q.refuse("?host= picks one host of a fleet, and this host is in none")
	}
	return q.Get("host")
}

// choices reads an option that lists some of these values, with commas between.
func (q *query) choices(name string, values ...string) []string {
	chosen := strings.FieldsFunc(q.Get(name), func(r rune) bool { return r == ',' || r == ' ' })
	for _, choice := range chosen {
		if !slices.Contains(values, choice) {
			q.refuse("?%s= takes %s, not %.40q", name, strings.Join(values, ", "), choice)
		}
	}
	return chosen
}

func (q *query) period() inspect.Period {
	p := inspect.Period{Since: q.moment("since"), Until: q.moment("until")}
	if !p.Until.IsZero() && p.Until.Before(p.Since) {
		q.refuse("?until= is before ?since=; a length such as 2h means that long ago")
	}
	return p
}

// moment reads a time, or a length of time that means so long ago.
func (q *query) moment(name string) time.Time {
	text := q.Get(name)
	if ago, ok := timespan.Parse(text); ok {
		return time.Now().Add(-ago)
	}
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // the plus of a zone is seldom escaped
	if err != nil && text != "" {
		q.refuse("?%s= must be a time such as 2030-01-31T09:00:00Z, or how long ago such as 2h or 7d, not %.40q", name, text)
	}
	return at
}

// paging changes the usual page by the options. ?last= and ?before= page backwards.
func (q *query) paging(p inspect.Paging) inspect.Paging {
	p.After, p.Before = q.cursor("after", "next"), q.cursor("before", "previous")
	if q.Has("limit") {
		p.Limit = q.count("limit")
	}
	if q.Has("last") {
		p.Limit = q.count("last")
	}
	backwards := q.Has("last") || p.Before != 0
	if q.Has("last") && q.Has("limit") || backwards && p.After != 0 {
		q.refuse("page forwards with ?limit= and ?after=, or backwards with ?last= and ?before=")
	}
	p.Newest = p.Newest || backwards
	return p
}

func (q *query) cursor(name, field string) int64 {
	place, err := strconv.ParseInt(q.Get(name), 10, 64)
	if q.Get(name) != "" && (err != nil || place < 1) {
		q.refuse("?%s= must be the %q of an earlier answer, not %.40q", name, field, q.Get(name))
	}
	return place
}
