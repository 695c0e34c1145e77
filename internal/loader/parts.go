package loader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/loader/internal/launch"
	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// assembly is the body of a plugin that is made of parts: skills, which need no
// process, and MCP servers. It ends when one of its servers does, and so has
// that server restarted as any crashed plugin is.
type assembly struct {
	loader  *Loader
	spec    Spec
	listing *jointListing
	life    context.Context
	end     context.CancelCauseFunc
	release func() // lets go of the stored version, from which skills are read

	starting sync.Mutex      // held while servers are started after the first time
	open     context.Context // ends when close begins
	shut     context.CancelFunc

	copying sync.Mutex
	copy    *store.Copy // in which all of them run; nil if none has a process

	// mu guards these, which are by the index of the part.
	mu       sync.Mutex
	servers  []*Instance
	failures []error
}

// assemble starts all parts that work. It fails if none does, or if the
// instance that it is to replace has one that this one would lose.
func (l *Loader) assemble(ctx context.Context, instance *Instance, spec Spec) error {
	parts := spec.Manifest.Parts
	a := &assembly{
		loader: l, spec: spec, listing: &jointListing{spec: spec, lists: make([]Declared, len(parts))},
		release: l.store.Hold(spec.Digest), servers: make([]*Instance, len(parts)), failures: make([]error, len(parts)),
	}
	a.life, a.end = context.WithCancelCause(context.Background())
	a.open, a.shut = context.WithCancel(context.Background())
	instance.body, instance.Handlers = a, map[string]wire.Func{}
	a.startServers(ctx, a.missing())
	var lost []error
	for i, part := range parts {
		switch {
		case part.Skill != nil:
			instance.Handlers[part.Skill.Kind+"/"+part.Skill.Name], a.failures[i] = l.skillHandler(spec.Digest, part)
		case part.Server == nil:
			a.failures[i] = part.Err
		case a.servers[i] != nil && instance.PID == 0:
			instance.PID, instance.Confinement = a.servers[i].PID, a.servers[i].Confinement
		}
		if a.failures[i] != nil && spec.Replaces.serves(part.Path) {
			lost = append(lost, a.failures[i])
		}
	}
	instance.Trouble = a.trouble()
	var err error
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case lost != nil:
		err = fmt.Errorf("the change would lose a part that works: %w", errors.Join(lost...))
	case !slices.Contains(a.failures, nil):
		err = instance.Trouble
	}
	if err != nil {
		a.close()
	}
	return err
}

// serves reports whether i, which may be nil, has a working part at or below path.
func (i *Instance) serves(path string) bool {
	if i == nil {
		return false
	}
	a, ok := i.body.(*assembly)
	if !ok {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for index, part := range a.spec.Manifest.Parts {
		if a.failures[index] == nil && strings.HasPrefix(part.Path+"/", path+"/") {
			return true
		}
	}
	return false
}

// startServers starts the servers of these parts side by side.
func (a *assembly) startServers(ctx context.Context, indexes []int) {
	var starting sync.WaitGroup
	for _, i := range indexes {
		starting.Go(func() {
			server, err := a.startServer(ctx, i)
			a.mu.Lock()
			defer a.mu.Unlock()
			a.servers[i], a.failures[i] = server, err
		})
	}
	starting.Wait()
}

func (a *assembly) startServer(ctx context.Context, index int) (*Instance, error) {
	part := a.spec.Manifest.Parts[index]
	own, server := a.spec, &Instance{manifest: part.Server}
	own.Manifest, own.Declare = part.Server, func(list Declared) { a.listing.set(index, list) }
	err := a.loader.Permit(own.Sandbox, part.Server, own.SourceDir, nil)
	if err == nil {
		shared := func() (*store.Copy, error) { return a.checkOut(ctx) }
		err = a.loader.connect(ctx, server, own, invocation{shared: shared, adapt: placer(part, own.DataDir)})
	}
	if err != nil {
		return nil, aboutServer(part, err)
	}
	go func() { // close ends the server, and with it this
		<-server.Done()
		a.end(aboutServer(part, server.Err()))
	}()
	return server, nil
}

// checkOut makes the copy when the first server needs it.
func (a *assembly) checkOut(ctx context.Context) (_ *store.Copy, err error) {
	a.copying.Lock()
	defer a.copying.Unlock()
	if a.copy == nil {
		a.copy, err = a.loader.checkOut(ctx, a.spec)
	}
	return a.copy, err
}

func aboutServer(part manifest.Part, err error) error {
	file, name, _ := strings.Cut(part.Path, "/")
	return fmt.Errorf("the server %q of %s: %w", name, file, err)
}

// placer tells a server where its copy and its data are, as Agent Plugins specifies.
func placer(part manifest.Part, dataDir string) func(*launch.Plugin) error {
	return func(p *launch.Plugin) error {
		root, data := realpath.Of(p.Dir), realpath.Of(dataDir)
		expand := strings.NewReplacer("${PLUGIN_ROOT}", root, "${PLUGIN_DATA}", data).Replace
		for i, arg := range p.Command[1:] {
			p.Command[i+1] = expand(arg)
		}
		for _, variable := range part.Env {
			name, value, _ := strings.Cut(variable, "=")
			p.Env = append(p.Env, name+"="+expand(value))
		}
		p.Env = append(p.Env, "PLUGIN_ROOT="+root, "PLUGIN_DATA="+data)
		below, inData := strings.CutPrefix(p.WorkDir, "${PLUGIN_DATA}")
		if p.WorkDir = expand(p.WorkDir); !inData {
			return nil
		}
		folder, err := os.OpenRoot(data) // the server could have left a link there
		if err != nil {
			return err
		}
		defer folder.Close()
		return folder.MkdirAll(filepath.Join(".", below), 0o700)
	}
}

func (a *assembly) done() <-chan struct{} { return a.life.Done() }
func (a *assembly) err() error            { return context.Cause(a.life) }

func (a *assembly) abort() {
	for _, server := range a.running() {
		server.Abort()
	}
}

func (a *assembly) close() {
	a.shut()
	a.starting.Lock()
	defer a.starting.Unlock()
	var closing sync.WaitGroup
	for _, server := range a.running() {
		closing.Go(server.Close)
	}
	closing.Wait()
	if a.copy != nil {
		a.copy.Release()
	}
	a.end(errors.New("the plugin was stopped"))
	a.release()
}
