package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server/internal/effects"
)

// inForceHeader says of a PUT, whose body is only the config, whether the plugin serves with it.
const inForceHeader = "Plughost-In-Force"

func (s *server) showConfig(w http.ResponseWriter, r *request) error {
	config, revision, err := s.host.ConfigWithRevision(r.PathValue("name"))
	if err != nil {
		return err
	}
	setETag(w, revision)
	return reply(w, config)
}

func (s *server) editConfig(w http.ResponseWriter, r *request) error {
	saved, err := s.saveConfig(w, r, s.host.PatchConfig)
	if err != nil {
		return err
	}
	return reply(w, struct {
		host.SavedConfig
		Effects []effects.Effect `json:"effects,omitempty"`
	}{saved, s.reachOf(r.Context(), r.PathValue("name"))})
}

func (s *server) setConfig(w http.ResponseWriter, r *request) error {
	saved, err := s.saveConfig(w, r, s.host.ReplaceConfig)
	if err = cmp.Or(err, saved.Err()); err != nil {
		return err
	}
	return reply(w, saved.Config)
}

func (s *server) saveConfig(w http.ResponseWriter, r *request,
	save func(context.Context, string, []byte, host.ConfigOptions) (host.SavedConfig, error),
) (host.SavedConfig, error) {
	saved, err := save(host.OnBehalfOf(r.Context(), r.callerName()), r.PathValue("name"), r.content, host.ConfigOptions{Revision: s.expectedRevision(r)})
	if err == nil {
		setETag(w, saved.Revision)
		w.Header().Set(inForceHeader, strconv.FormatBool(saved.InForce))
	}
	return saved, err
}

func setETag(w http.ResponseWriter, revision string) {
	if revision != "" {
		w.Header().Set("ETag", `"`+revision+`"`)
	}
}

// expectedRevision returns the revision that If-Match asks for, or "" if any will do.
func (s *server) expectedRevision(r *request) string {
	header := r.Header.Values("If-Match")
	if header == nil {
		return ""
	}
	var tags []string
	for tag := range strings.SplitSeq(strings.Join(header, ","), ",") {
		// A proxy that compresses marks a tag as weak.
		tags = append(tags, strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`))
	}
	switch _, present, err := s.host.ConfigWithRevision(r.PathValue("name")); {
	case err == nil && slices.Contains(tags, "*"):
		return ""
	case err == nil && slices.Contains(tags, present):
		return present
	}
	return cmp.Or(tags[0], "none")
}
