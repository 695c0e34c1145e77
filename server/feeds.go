package server

import (
	"iter"
	"net/http"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
)

func (s *server) logs(w http.ResponseWriter, r *request) error {
	status, err := s.host.Plugin(r.PathValue("name"))
	if err != nil {
		return err
	}
	q := r.query("plugin", "follow", "last")
	last, follow := q.count("last"), q.follows(r, "last")
	if q.err != nil {
		return q.err
	}
	entries := s.host.Logs(r.Context(), host.FeedOptions{Plugin: status.Name, Follow: follow})
	if follow {
		stream(w, entries)
		return nil
	}
	all := slices.Collect(entries)
	if last > 0 && last < len(all) {
		all = all[len(all)-last:]
	}
	return reply(w, object{"entries": list(all)})
}

// follows reports whether to answer with a stream, which the options that page do not go with.
func (q *query) follows(r *request, paging ...string) bool {
	follow := q.flag("follow")
	for _, name := range paging {
		if follow && q.Has(name) {
			q.refuse("?%s= cannot be used with ?follow=true, which sends all entries", name)
		}
	}
	return follow && r.Method != http.MethodHead
}

func stream[Entry any](w http.ResponseWriter, entries iter.Seq[Entry]) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	connection, encoder := http.NewResponseController(w), jsondoc.NewEncoder(w)
	_ = connection.Flush() // the client learns that it is in, even if no entry comes
	for entry := range entries {
		if encoder.Encode(entry) != nil {
			return
		}
		_ = connection.Flush() // if the connection broke, the next write says so
	}
}
