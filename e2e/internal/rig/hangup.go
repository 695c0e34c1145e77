package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
)

// BeginAndHangUp calls a tool in the background, and returns the function that
// drops the connection.
func (h *Host) BeginAndHangUp(tool string, args M) (hangUp func()) {
	h.t.Helper()
	body, err := json.Marshal(args)
	h.must(err)
	ctx, hangUp := context.WithCancel(h.t.Context())
	request, err := http.NewRequestWithContext(ctx, "POST", h.URL+"/v1/tools/"+tool, bytes.NewReader(body))
	h.must(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+h.Token)
	go func() {
		if response, err := h.client.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	return hangUp
}
