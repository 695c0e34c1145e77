package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

const deploymentsPath = "/v1/deployments"

// keepAliveEvery is well below the time for which proxies let a stream be quiet.
const keepAliveEvery = 5 * time.Second

func (s *server) deploy(w http.ResponseWriter, r *request) error {
	q := r.query("stream", "force", "replace_config", "wait")
	streamed := q.flag("stream")
	options := host.DeployOptions{Force: q.flag("force"), ReplaceConfig: q.flag("replace_config"), Wait: q.flag("wait")}
	uploads, err := readUploads(r)
	if err := cmp.Or(q.err, err); err != nil {
		return err
	}
	ctx := host.OnBehalfOf(r.Context(), r.callerName())
	if streamed {
		return s.streamDeployment(ctx, w, uploads, options)
	}
	return deployed(s.host.Deploy(ctx, uploads, options)).write(w)
}

func readUploads(r *request) ([]host.Upload, error) {
	const shape = `{"plugins": [{"name": "...", "digest": "...", "archive": "BASE64", "config": "BASE64"}]}`
	text, err := r.jsonBody()
	if err != nil {
		return nil, err
	}
	var body struct{ Plugins []host.Upload }
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&body); {
	case err != nil:
		return nil, wire.Errorf(wire.Invalid, "the body must look like %s: %.200s", shape, err)
	case len(body.Plugins) == 0 || decoder.InputOffset() < int64(len(text)):
		return nil, wire.Errorf(wire.Invalid, "the body must be one object with at least one plugin: %s", shape)
	}
	return body.Plugins, nil
}

func deployed(d inspect.Deployment, err error) outcome {
	return outcome{answer: object{"plugins": list(d.Plugins), "hosts": list(d.Hosts)}, err: err}
}

// streamDeployment sends progress, and then the outcome. An error that precedes the stream keeps its status.
func (s *server) streamDeployment(ctx context.Context, w http.ResponseWriter, uploads []host.Upload, options host.DeployOptions) error {
	ctx, callOff := context.WithCancel(ctx)
	defer callOff()
	progress, ended := make(chan inspect.Progress), make(chan outcome)
	options.Progress = func(p inspect.Progress) {
		select {
		case progress <- p:
		case <-ctx.Done():
		}
	}
	go func() { ended <- deployed(s.host.Deploy(ctx, uploads, options)) }()

	keepAlive := time.Tick(keepAliveEvery)
	for begun := false; ; begun = true {
		var line any
		select {
		case line = <-progress:
		case <-keepAlive:
			line = object{}
		case o := <-ended:
			if o.err != nil && !begun {
				return o.err
			}
			_ = writeLine(w, o.body()) // a client that has left cannot be told
			return nil
		}
		if writeLine(w, line) != nil {
			callOff()
		}
	}
}

func (s *server) undeploy(w http.ResponseWriter, r *request) error {
	if r.URL.RawQuery != "" { // or a ?dry_run=true would be passed over
		return wire.Errorf(wire.Invalid, "this route takes no options")
	}
	name := r.PathValue("name")
	foreseen, _ := s.effectsOf(action{verb: "undeploy", plugin: name}) // whether it can be done is for the host to say
	if err := s.host.Undeploy(host.OnBehalfOf(r.Context(), r.callerName()), name); err != nil {
		return err
	}
	return reply(w, object{"name": name, "effects": list(append(foreseen, s.unheard(r.Context())...))})
}
