package rig

import (
	"context"
	"io"
	"net/http"
	"strings"
)

// ConfigRequest sends text to a plugin's config route, with If-Match unless that
// is "". It never fails the test, so any goroutine may call it.
func (h *Host) ConfigRequest(ctx context.Context, method, name, text, ifMatch string) (Reply, http.Header) {
	request, err := http.NewRequestWithContext(ctx, method, h.URL+"/v1/plugins/"+name+"/config", strings.NewReader(text))
	if err != nil {
		return Reply{Body: err.Error(), t: h.t}, nil
	}
	request.Header.Set("Authorization", "Bearer "+h.Token)
	if ifMatch != "" {
		request.Header.Set("If-Match", ifMatch)
	}
	response, err := h.client.Do(request)
	if err != nil {
		return Reply{Body: err.Error(), t: h.t}, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Body: err.Error(), t: h.t}, nil
	}
	return Reply{Status: response.StatusCode, Body: string(body), t: h.t}, response.Header
}

// SetKey sets one top-level key of a plugin's config with a JSON Patch.
func (h *Host) SetKey(name, key string, value any) Reply {
	return h.Do("PATCH", "/v1/plugins/"+name+"/config", []M{{"op": "add", "path": "/" + key, "value": value}})
}
