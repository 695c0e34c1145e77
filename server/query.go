package server

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// A query hands out the options of a request. Check err after reading them all.
type query struct {
	url.Values
	err error // the first thing that was wrong
}

// query accepts only these options, once each. Ignored, a misspelt one would
// give the wrong list, or roll back to the wrong version.
func (r *request) query(options ...string) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &query{Values: values}
	if err != nil {
		q.refuse("the query must be NAME=VALUE pairs, URL-encoded and joined by &")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(options, name) {
			q.refuse("unknown option %.40q; this route takes %s", name, strings.Join(options, ", "))
		} else if len(values[name]) > 1 {
			q.refuse("?%s= may be given only once", name)
		}
	}
	return q
}

func (q *query) refuse(format string, args ...any) {
	if q.err == nil {
		q.err = wire.Errorf(wire.Invalid, format, args...)
	}
}

// flag reads a yes-or-no option. Its bare name means yes.
func (q *query) flag(name string) bool {
	text := q.Get(name)
	if text == "" {
		return q.Has(name)
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		q.refuse("?%s= must be true or false, not %q", name, text)
	}
	return value
}

// count reads an option that is a positive number. Without it, it returns 0.
func (q *query) count(name string) int {
	value, err := strconv.Atoi(q.Get(name))
	if q.Has(name) && (err != nil || value < 1) {
		q.refuse("?%s= must be a whole number from 1 up, not %q", name, q.Get(name))
	}
	return value
}

func (q *query) choice(name string, values ...string) string {
	if !slices.Contains(values, q.Get(name)) {
		q.refuse("?%s= must be one of %s, not %.40q", name, strings.Join(values, ", "), q.Get(name))
	}
	return q.Get(name)
}
