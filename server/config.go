package server

import "net/http"

func (s *server) showConfig(w http.ResponseWriter, r *request) error {
	config, err := s.host.Config(r.PathValue("name"))
	if err != nil {
		return err
	}
	return reply(w, config)
}

func (s *server) setConfig(w http.ResponseWriter, r *request) error {
	source, err := r.body()
	if err != nil {
		return err
	}
	if err := s.host.SetConfig(r.Context(), r.PathValue("name"), source); err != nil {
		return err
	}
	return s.showConfig(w, r)
}
