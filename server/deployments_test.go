package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

// store is a fleet.Store in memory.
type store struct {
	shared atomic.Bool
	mu     sync.Mutex
	state  fleet.State
	others []inspect.Host
	err    error // of Hosts
}

func (*store) Open(string) error                            { return nil }
func (*store) Close() error                                 { return nil }
func (s *store) Address() string                            { return map[bool]string{true: "db"}[s.shared.Load()] }
func (*store) Changed() <-chan struct{}                     { return nil }
func (*store) Report(context.Context, inspect.Host) error   { return nil }
func (*store) File(context.Context, string) ([]byte, error) { return nil, errors.ErrUnsupported }

func (s *store) Load(context.Context, fleet.State) (fleet.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fleet.State{ID: "the-fleet", Revision: s.state.Revision, Records: maps.Clone(s.state.Records)}, nil
}

func (s *store) Commit(_ context.Context, base fleet.State, change fleet.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if base.Revision != s.state.Revision {
		return fleet.ErrStale
	}
	s.state = fleet.State{Revision: change.Revision, Records: map[string]fleet.Record{}}
	maps.Copy(s.state.Records, base.Records)
	for name, record := range change.Records {
		if delete(s.state.Records, name); record != nil {
			s.state.Records[name] = *record
		}
	}
	return nil
}

func (s *store) Hosts(context.Context) ([]inspect.Host, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]inspect.Host{{Name: "here", Self: true}}, s.others...), s.err
}

func (s testServer) deploymentOfNote() string {
	u, err := host.Pack(filepath.Join(s.dir, "note"))
	s.must(err)
	body, err := json.Marshal(map[string]any{"plugins": []any{map[string]any{"name": u.Name, "digest": u.Digest, "archive": u.Archive}}})
	s.must(err)
	return string(body)
}

func (d description) deployAndUndeployNote() {
	d.exchange(200, "POST /v1/deployments?force=true&replace_config=true", d.deploymentOfNote())
	d.exchange(200, "POST /v1/deployments?stream=true&replace_config=true", d.deploymentOfNote())
	d.exchange(200, "GET /v1/hosts", "")
	d.exchange(200, "GET /v1/plugins/note/effects?action=undeploy", "")
	d.exchange(200, "DELETE /v1/deployments/note", "")
}

func TestASlowDeploymentKeepsItsStreamAlive(t *testing.T) {
	t.Parallel()
	s := start(t, true)
	s.putNote("1.0.0")
	body := s.deploymentOfNote()
	s.store.mu.Lock()
	response := s.open(adminToken, "POST /v1/deployments?stream=true", strings.NewReader(body))
	lines := bufio.NewScanner(response.Body)
	if lines.Scan(); lines.Text() != "{}" {
		t.Errorf("the first line is %q", lines.Text())
	}
	s.store.mu.Unlock()
	var last string
	for lines.Scan() {
		last = lines.Text()
	}
	if !strings.Contains(last, `"plugins":[{"name":"note"`) {
		t.Errorf("the last line is %q", last)
	}
}

func TestADeploymentIsBoundedBeforeItIsRead(t *testing.T) {
	s := start(t, true)
	const overACommand, overADeployment = 17 << 20, 97 << 20
	s.admin("POST /v1/deployments", strings.Repeat(" ", overACommand)).want(400, "at least one plugin")

	r, err := http.NewRequest("POST", s.url+"/v1/deployments", struct{ *strings.Reader }{strings.NewReader("never sent")})
	s.must(err)
	r.ContentLength, r.Header = overADeployment, http.Header{"Authorization": {"Bearer " + adminToken}, "Expect": {"100-continue"}}
	response, err := http.DefaultClient.Do(r)
	s.must(err)
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("got %s", response.Status)
	}
}

func TestOnlyAdminsReadTheErrorsOfHosts(t *testing.T) {
	s := start(t, true)
	s.name(team())
	s.store.mu.Lock()
	s.store.err = errors.New("private")
	s.store.others = []inspect.Host{{Name: "there", Lagging: true, Reason: "it is cut off: private", Plugins: []inspect.HostPlugin{{Error: "private", Progress: "private"}}}}
	s.store.mu.Unlock()
	for caller, want := range map[string]int{"ada": 4, "vic": 0} {
		got := s.as(caller, "GET /v1/hosts", "")
		if got.want(200, `"problem"`, "it is cut off"); strings.Count(got.text, "private") != want {
			t.Errorf("%s reads %s", caller, got.text)
		}
	}
}
