package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

// askFirstFrom is the size from which a body waits for a go-ahead, so that a refusal comes at once.
const askFirstFrom = 256 << 10

const unknownOutcome = `the outcome is unknown: "plughost hosts" shows what serves, and it is safe to deploy again`

// Send deploys plugins together, as [host.Host.Deploy] does. Its texts have the paths of this machine.
func Send(ctx context.Context, c *client.Client, plugins []Plugin, options host.DeployOptions) (inspect.Deployment, error) {
	request, size := requestFor(plugins, options)
	type line struct {
		inspect.Progress
		inspect.Deployment
		Error *host.Error
	}
	var deployment inspect.Deployment
	begun, done := false, errors.New("done")
	err := client.Follow(ctx, c, request, func(l line, _ json.RawMessage) error {
		switch begun = true; {
		case l.Error != nil:
			return &client.Refusal{Cause: *l.Error}
		case l.Plugins != nil:
			deployment = l.Deployment
			return done
		case l.Stage != "":
			l.Detail = localPaths(l.Detail, plugins)
			options.Progress(l.Progress)
		}
		return nil
	})

	refusal, refused := errors.AsType[*client.Refusal](err)
	switch {
	case err == done:
		for i, p := range deployment.Hosts {
			deployment.Hosts[i].Detail = localPaths(p.Detail, plugins)
		}
		return deployment, nil
	case refused:
		refusal.Cause.Message = localPaths(refusal.Cause.Message, plugins)
	case ctx.Err() != nil:
		err = errors.New(`interrupted: the deployment is called off, unless it had been proved; "plughost hosts" shows what serves`)
	case errors.Is(err, client.ErrProxyLimit):
		err = fmt.Errorf("%w\nthis deployment has %.1f MiB; nginx's default is 1m, and 96m lets any through", err, float64(size)/(1<<20))
	case err == nil || begun:
		err = errors.New("the connection to the host was lost before it had answered\n" + unknownOutcome)
	default:
		err = reworded(err, strings.NewReplacer(client.ErrUnknownOutcome.Error(), unknownOutcome).Replace)
	}
	return deployment, err
}

func requestFor(plugins []Plugin, options host.DeployOptions) (r client.Request, size int) {
	type upload struct {
		Name    string `json:"name"`
		Digest  string `json:"digest"`
		Config  []byte `json:"config,omitzero"`
		Archive []byte `json:"archive"`
	}
	var uploads []upload
	for _, p := range plugins {
		uploads = append(uploads, upload{p.Name, p.Digest, p.Config, p.Archive})
	}
	body, _ := json.Marshal(map[string]any{"plugins": uploads}) // texts and bytes always encode
	r = client.Request{
		Method: http.MethodPost, Path: "/v1/deployments", Body: bytes.NewReader(body), Header: http.Header{"Content-Type": {"application/json"}},
		Query: url.Values{"stream": {"true"}, "force": {strconv.FormatBool(options.Force)}, "replace_config": {strconv.FormatBool(options.ReplaceConfig)}},
	}
	if options.Wait {
		r.Query.Set("wait", "true")
	}
	if len(body) >= askFirstFrom {
		r.Header.Set("Expect", "100-continue")
	}
	return r, len(body)
}
