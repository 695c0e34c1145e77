package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/provider"
	"github.com/plughost/plughost/host"
)

const noModel = `no model is set, and no skill's keywords fit the input. Add these three lines to config.yaml, with your model's name and server:
models:
  llama3.2:
    base_url: http://localhost:11434/v1`

// requestModel has a request answered: by the model_requester slot, by a server
// in the settings, or by a plugin's model.
func (r *run) requestModel(ctx context.Context, name string, request json.RawMessage) (json.RawMessage, error) {
	text := r.textSink()
	streamed := chat.With(request, "stream", text != nil)
	if slot, err := r.slotOffer(modelRequester); err != nil {
		return nil, err
	} else if slot.Plugin != "" {
		return r.invokeModel(ctx, slot, object{"model": name, "request": streamed}, text)
	}
	if m, ok := r.settings.Load().Models[name]; ok {
		endpoint := provider.Endpoint{Name: name, BaseURL: m.BaseURL, Model: cmp.Or(m.Model, name), APIKey: m.APIKey, Timeout: m.Timeout}
		endpoint.Redact = r.host.Redacted
		return endpoint.Chat(ctx, r.client, request, text)
	}
	offer, err := r.findModel(name)
	if err != nil {
		return nil, err
	}
	return r.invokeModel(ctx, offer, chat.With(streamed, "model", offer.Name), text)
}

// findModel finds a plugin's model by its id, or as "plugin/id".
func (r *run) findModel(name string) (host.Offer, error) {
	offer, err := r.host.FindOffer("model", name)
	if err == nil {
		return offer, nil
	}
	known := sortedKeys(r.settings.Load().Models)
	for _, offer := range r.host.Offers("model") {
		known = append(known, offer.Plugin+"/"+offer.Name)
	}
	names := cmp.Or(strings.Join(known, ", "), "none")
	switch {
	case errors.Is(err, host.Conflict):
		return host.Offer{}, errorf(host.Conflict, "model name %q is ambiguous; the models are %s", name, names)
	case name != "":
		return host.Offer{}, errorf(host.NotFound, "unknown model %.200q; the models are: %s", name, names)
	case len(known) > 0:
		return host.Offer{}, errorf(host.Unavailable, "no model is chosen among %s. Add these three lines to config.yaml:\n"+
			"agents:\n  %s:\n    model: %s", names, r.request.Agent, known[0])
	}
	return host.Offer{}, errorf(host.Unavailable, noModel)
}

// invokeModel runs a plugin's model. If that returns nothing, its chunks are the response.
func (r *run) invokeModel(ctx context.Context, offer host.Offer, input any, text func(string)) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		chunks   = chunkQueue{arrived: make(chan struct{}, 1)}
		returned = make(chan struct{})
		response json.RawMessage
		err      error
	)
	go func() {
		defer close(returned)
		response, err = r.task.Invoke(ctx, offer, input, host.InvokeOptions{Chunk: chunks.put})
	}()

	var whole chat.Stream
	for running := true; running; {
		select {
		case <-chunks.arrived:
		case <-returned:
			running = false
		}
		if failure := chunks.drain(&whole, text); failure != nil {
			cancel()
			<-returned
			return nil, fault(offer.Plugin, "%v", failure)
		}
	}
	if err != nil {
		return nil, err
	}
	if response = chat.Response(chat.Encode(response)); string(response) == "null" && chunks.any() {
		response = whole.Response()
	}
	if _, err := chat.Read(response); err != nil {
		return nil, fault(offer.Plugin, "its response %v", err)
	}
	return response, nil
}

// A chunkQueue takes chunks from a plugin's connection, which must never wait for a slow caller.
type chunkQueue struct {
	arrived chan struct{}

	mu     sync.Mutex
	chunks []json.RawMessage
	size   int
}

func (q *chunkQueue) put(chunk json.RawMessage) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size += len(chunk); q.size <= host.MaxMessage {
		q.chunks = append(q.chunks, slices.Clone(chunk))
	}
	select {
	case q.arrived <- struct{}{}:
	default: // a signal is already waiting
	}
}

func (q *chunkQueue) any() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.size > 0
}

func (q *chunkQueue) drain(into *chat.Stream, text func(string)) error {
	q.mu.Lock()
	chunks, size := q.chunks, q.size
	q.chunks = nil
	q.mu.Unlock()
	if size > host.MaxMessage {
		return errorf(host.TooLarge, "its chunks are over the limit of %d MB", host.MaxMessage>>20)
	}
	for _, chunk := range chunks {
		piece, err := into.Add(chunk)
		if err != nil {
			return err
		}
		if text != nil {
			text(piece)
		}
	}
	return nil
}
