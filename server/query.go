package server

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// takes refuses a query with anything but these options, once each. Ignored, a
// misspelt one would give the wrong list, or roll back to the wrong version.
func (r *request) takes(options ...string) error {
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
		return wire.Errorf(wire.Invalid, "the query must be NAME=VALUE pairs, URL-encoded and joined by &")
	}
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		switch {
		case len(options) == 0:
			return wire.Errorf(wire.Invalid, "this route takes no option, found %.40q", name)
		case !slices.Contains(options, name):
			return wire.Errorf(wire.Invalid, "unknown option %.40q; this route takes %s", name, strings.Join(options, ", "))
		case len(r.query[name]) > 1:
			return wire.Errorf(wire.Invalid, "?%s= may be given only once", name)
		}
	}
	return nil
}

// choice reads an option that has a closed set of values. If "" is among them,
// the option may be left out.
func choice[T ~string](r *request, option string, values ...T) (T, error) {
	given := T(r.query.Get(option))
	if slices.Contains(values, given) {
		return given, nil
	}
	var names []string
	for _, value := range values {
		if value != "" {
			names = append(names, string(value))
		}
	}
	return "", wire.Errorf(wire.Invalid, "?%s= must be one of %s, not %.40q", option, strings.Join(names, ", "), given)
}
