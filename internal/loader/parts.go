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
	servers []*Instance
	copy    *store.Copy // in which all of them run; nil if none has a process
	life    context.Context
	end     context.CancelCauseFunc
	release func() // lets go of the stored version, from which skills are read
}

// assemble starts all parts that work. It fails if none does, or if the
// instance that it is to replace has one that this one would lose.
func (l *Loader) assemble(ctx context.Context, instance *Instance, spec Spec) error {
	a := &assembly{release: l.store.Hold(spec.Digest)}
	a.life, a.end = context.WithCancelCause(context.Background())
	instance.body, instance.Handlers = a, map[string]wire.Func{}
	parts := spec.Manifest.Parts
	servers, failures := l.startServers(ctx, spec, sync.OnceValues(func() (_ *store.Copy, err error) {
		a.copy, err = l.checkOut(ctx, spec)
		return a.copy, err
	}))
	var lost []error
	for i, part := range parts {
		if part.Skill != nil {
			instance.Handlers[part.Skill.Kind+"/"+part.Skill.Name], failures[i] = l.skillHandler(spec.Digest, part)
		}
		if servers[i] != nil {
			a.adopt(instance, servers[i], part)
		}
		if failures[i] == nil {
			instance.parts = append(instance.parts, part.Path)
		} else if spec.Replaces.serves(part.Path) {
			lost = append(lost, failures[i])
		}
	}
	instance.Trouble = errors.Join(failures...)
	var err error
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case lost != nil:
		err = fmt.Errorf("the change would lose a part that works: %w", errors.Join(lost...))
	case len(instance.parts) == 0:
		err = instance.Trouble
	}
	if err != nil {
		a.close()
	}
	return err
}

// serves reports whether i, which may be nil, has a working part at or below path.
func (i *Instance) serves(path string) bool {
	return i != nil && slices.ContainsFunc(i.parts, func(part string) bool { return strings.HasPrefix(part+"/", path+"/") })
}

// startServers starts the servers side by side. Its results are by the index of the part.
func (l *Loader) startServers(ctx context.Context, spec Spec, shared func() (*store.Copy, error)) (servers []*Instance, failures []error) {
	parts := spec.Manifest.Parts
	servers, failures = make([]*Instance, len(parts)), make([]error, len(parts))
	listing := &jointListing{spec: spec, lists: make([]Declared, len(parts))}
	var starting sync.WaitGroup
	for i, part := range parts {
		if failures[i] = part.Err; part.Server == nil {
			continue
		}
		starting.Go(func() {
			own, server := spec, &Instance{manifest: part.Server}
			own.Manifest, own.Declare = part.Server, func(list Declared) { listing.set(i, list) }
			err := l.Permit(spec.Sandbox, part.Server, spec.SourceDir, nil)
			if err == nil {
				err = l.connect(ctx, server, own, invocation{shared: shared, adapt: placer(part, spec.DataDir)})
			}
			if err != nil {
				failures[i] = aboutServer(part, err)
			} else {
				servers[i] = server
			}
		})
	}
	starting.Wait()
	return servers, failures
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

// adopt makes a started server a part of instance.
func (a *assembly) adopt(instance, server *Instance, part manifest.Part) {
	a.servers = append(a.servers, server)
	if instance.PID == 0 {
		instance.PID, instance.Confinement = server.PID, server.Confinement
	}
	go func() { // close ends the server, and with it this
		<-server.Done()
		a.end(aboutServer(part, server.Err()))
	}()
}

func (a *assembly) done() <-chan struct{} { return a.life.Done() }
func (a *assembly) err() error            { return context.Cause(a.life) }

func (a *assembly) abort() {
	for _, server := range a.servers {
		server.Abort()
	}
}

func (a *assembly) close() {
	var closing sync.WaitGroup
	for _, server := range a.servers {
		closing.Go(server.Close)
	}
	closing.Wait()
	if a.copy != nil {
		a.copy.Release()
	}
	a.end(errors.New("the plugin was stopped"))
	a.release()
}
