package server

import (
	"context"
	"iter"
	"net/http"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
)

func (s *server) journal(w http.ResponseWriter, r *request) error {
	return serveFeed(w, r, r.URL.Query().Get("plugin"), s.host.Journal)
}

func (s *server) logs(w http.ResponseWriter, r *request) error {
	status, err := s.host.Plugin(r.PathValue("name"))
	if err != nil {
		return err
	}
	return serveFeed(w, r, status.Name, s.host.Logs)
}

func serveFeed[Entry any](w http.ResponseWriter, r *request, plugin string, open func(context.Context, host.FeedOptions) iter.Seq[Entry]) error {
	q := r.query("plugin", "follow", "last")
	follow, last := q.flag("follow"), q.count("last")
	if follow && last > 0 {
		q.refuse("?last= cannot be used with ?follow=true, which sends all entries")
	}
	if q.err != nil {
		return q.err
	}
	follow = follow && r.Method != http.MethodHead
	entries := open(r.Context(), host.FeedOptions{Plugin: plugin, Follow: follow})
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
