package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/provider"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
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
	var found []host.Offer
	known := sortedKeys(r.settings.Load().Models)
	for _, offer := range r.host.Offers("model") {
		full := offer.Plugin + "/" + offer.Name
		if known = append(known, full); name == full || name == offer.Name {
			found = append(found, offer)
		}
	}
	names := cmp.Or(strings.Join(known, ", "), "none")
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return host.Offer{}, wire.Errorf(host.Conflict, "model name %q is ambiguous; the models are %s", name, names)
	case name != "":
		return host.Offer{}, wire.Errorf(host.NotFound, "unknown model %.200q; the models are: %s", name, names)
	case len(known) > 0:
		return host.Offer{}, wire.Errorf(host.Unavailable, "no model is chosen among %s. Add these three lines to config.yaml:\n"+
			"agents:\n  %s:\n    model: %s", names, r.request.Agent, known[0])
	}
	return host.Offer{}, wire.Errorf(host.Unavailable, noModel)
}

// invokeModel runs a plugin's model. If that returns nothing, its chunks are the response.
func (r *run) invokeModel(ctx context.Context, offer host.Offer, input any, text func(string)) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		chunks   = inbox{arrived: make(chan struct{}, 1)}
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

// inbox takes chunks from a plugin's connection, which must never wait for a slow caller.
type inbox struct {
	arrived chan struct{}

	mu     sync.Mutex
	chunks []json.RawMessage
	size   int
}

func (b *inbox) put(chunk json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size += len(chunk); b.size <= wire.MaxMessage {
		b.chunks = append(b.chunks, slices.Clone(chunk))
	}
	select {
	case b.arrived <- struct{}{}:
	default: // a look is already due
	}
}

func (b *inbox) any() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size > 0
}

func (b *inbox) drain(into *chat.Stream, text func(string)) error {
	b.mu.Lock()
	chunks, size := b.chunks, b.size
	b.chunks = nil
	b.mu.Unlock()
	if size > wire.MaxMessage {
		return wire.Errorf(host.TooLarge, "its chunks are over the limit of %d MB", wire.MaxMessage>>20)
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
