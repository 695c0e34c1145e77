package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/skill"
	"github.com/plughost/plughost/manifest"
)

// partsBackend runs a plugin that is made of parts: skills and commands, which need no
// process, and MCP servers. It ends when one of its servers does, so that the
// plugin is restarted as after any crash.
type partsBackend struct {
	starter starter
	parts   []manifest.Part
	release func() // ends the hold on the stored version, from which skills are read

	retrying    sync.Mutex      // held during RetryParts, which close waits for
	retryCtx    context.Context // ends when close begins
	cancelRetry context.CancelFunc

	copying sync.Mutex
	copy    *workcopy.Copy // in which all servers run; nil if none has a process

	declaring sync.Mutex // held during declare, so that the latest set is the last
	lists     []Declared // indexed as parts is

	// mu guards these, which are indexed as parts is.
	mu       sync.Mutex
	servers  []*mcpBackend
	failures []error
}

// startParts starts all parts that work. It fails if none does, or if one
// fails that works in the instance that is to be replaced.
func (s starter) startParts(ctx context.Context, instance *Instance) (err error) {
	parts, replaces := s.Manifest.Parts, s.Replaces
	s.Replaces = nil // or each instance would keep all earlier ones in memory
	b := &partsBackend{
		starter: s, parts: parts, release: s.loader.Versions.Hold(s.Digest),
		lists:   make([]Declared, len(parts)),
		servers: make([]*mcpBackend, len(parts)), failures: make([]error, len(parts)),
	}
	b.retryCtx, b.cancelRetry = context.WithCancel(context.Background())
	b.startServers(ctx)
	var lost []error
	for i, part := range parts {
		switch {
		case part.Skill != nil:
			var version string
			version, b.failures[i] = s.loader.Versions.Files(s.Digest)
			instance.Handlers[part.Skill.Kind+"/"+part.Skill.Name] = skill.Handler(skill.Plugin{
				VersionDir: version, SourceDir: s.SourceDir, DataDir: s.DataDir, Config: s.Config,
			}, part)
		case part.Server == nil:
			b.failures[i] = part.Err
		case b.servers[i] != nil && instance.PID == 0:
			b.servers[i].describeProcess(instance)
		}
		if b.failures[i] != nil && replaces.servesPart(part.Path) {
			lost = append(lost, b.failures[i])
		}
	}
	instance.backend = b
	instance.Retryable, instance.Trouble = b.status()
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case lost != nil:
		err = fmt.Errorf("the change would lose a part that works: %w", errors.Join(lost...))
	case !slices.Contains(b.failures, nil):
		err = instance.Trouble
	}
	if err != nil {
		b.close()
	}
	return err
}

// servesPart reports whether i, which may be nil, has a working part at or below path.
func (i *Instance) servesPart(path string) bool {
	if i == nil {
		return false
	}
	b, ok := i.backend.(*partsBackend)
	if !ok {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for index, part := range b.parts {
		if b.failures[index] == nil && strings.HasPrefix(part.Path+"/", path+"/") {
			return true
		}
	}
	return false
}

// RetryParts starts the missing servers beside the parts that serve, and returns
// new values for Retryable and Trouble. Close cuts it short. It touches the disk.
func (i *Instance) RetryParts() (retryable bool, trouble error) {
	b, ok := i.backend.(*partsBackend)
	if !ok {
		return false, nil
	}
	b.retrying.Lock()
	defer b.retrying.Unlock()
	if b.retryCtx.Err() == nil {
		b.startServers(b.retryCtx)
	}
	return b.status()
}

func (b *partsBackend) status() (retryable bool, trouble error) {
	retryable = len(b.missing()) > 0
	b.mu.Lock()
	defer b.mu.Unlock()
	return retryable, errors.Join(b.failures...)
}

// missing returns the indexes of the servers that do not run, less those whose files are at fault.
func (b *partsBackend) missing() (indexes []int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, part := range b.parts {
		_, mistake := errors.AsType[manifest.Problems](b.failures[i])
		if part.Server != nil && b.servers[i] == nil && !mistake && !errors.Is(b.failures[i], wire.Invalid) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (b *partsBackend) running() []*mcpBackend {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.servers), func(server *mcpBackend) bool { return server == nil })
}

func (b *partsBackend) startServers(ctx context.Context) {
	var starting sync.WaitGroup
	for _, i := range b.missing() {
		starting.Go(func() {
			server, err := b.startServer(ctx, i)
			b.mu.Lock()
			defer b.mu.Unlock()
			b.servers[i], b.failures[i] = server, err
		})
	}
	starting.Wait()
}

func (b *partsBackend) startServer(ctx context.Context, index int) (*mcpBackend, error) {
	s, part := b.starter, b.parts[index]
	own := s.expanded.Parts[index]
	if own.Err != nil {
		return nil, serverError(part, own.Err)
	}
	s.Manifest, s.expanded = part.Server, manifest.Expanded{Server: own.Server, Env: own.Env}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.part, s.sharedCopy = &part, b.checkOut
	s.Declare = func(list Declared) { b.declare(index, list) }
	if err := s.loader.Permit(s.Sandbox, part.Server, s.SourceDir, nil); err != nil {
		return nil, serverError(part, err)
	}
	server, err := s.connectMCP(ctx)
	if err != nil {
		return nil, serverError(part, err)
	}
	context.AfterFunc(s.life, func() { b.starter.end(serverError(part, context.Cause(s.life))) })
	return server, nil
}

// declare takes what one server lists, and declares what all of them list as one set.
func (b *partsBackend) declare(index int, list Declared) {
	b.declaring.Lock()
	defer b.declaring.Unlock()
	b.lists[index] = list
	all := Declared{Handlers: map[string]wire.Func{}, Origins: map[string]*Origin{}}
	for i, list := range b.lists {
		b.merge(&all, list, b.parts[i])
	}
	b.starter.Declare(all)
}

// merge adds what a part lists to all, with the part's prefix.
func (b *partsBackend) merge(all *Declared, list Declared, part manifest.Part) {
	addHandler := func(kind, listed string) (name string, added bool) {
		name = listed
		if kind == "tool" || kind == "prompt" { // the name of a resource is its URI
			name = part.Prefix + listed
		}
		isSkill := func(skill manifest.Offer) bool { return skill.Kind == kind && skill.Name == name }
		if all.Handlers[kind+"/"+name] != nil || slices.ContainsFunc(b.starter.Manifest.Offers, isSkill) {
			b.starter.warn("%v", serverError(part, fmt.Errorf("the %s %q is left out, since another part has that name", kind, name)))
			return "", false
		}
		all.Handlers[kind+"/"+name], all.Origins[kind+"/"+name] = list.Handlers[kind+"/"+listed], list.Origins[kind+"/"+listed]
		return name, true
	}
	var added bool
	for _, tool := range list.Tools {
		if tool.Name, added = addHandler("tool", tool.Name); added {
			all.Tools = append(all.Tools, tool)
		}
	}
	for _, offer := range list.Offers {
		if offer.Name, added = addHandler(offer.Kind, offer.Name); added {
			all.Offers = append(all.Offers, offer)
		}
	}
}

// checkOut makes the working copy when the first server needs it.
func (b *partsBackend) checkOut(ctx context.Context) (_ *workcopy.Copy, err error) {
	b.copying.Lock()
	defer b.copying.Unlock()
	if b.copy == nil {
		b.copy, err = b.starter.checkOut(ctx)
	}
	return b.copy, err
}

func serverError(part manifest.Part, err error) error {
	file, name, _ := strings.Cut(part.Path, "/")
	return fmt.Errorf("the server %q of %s: %w", name, file, err)
}

func (b *partsBackend) abort() {
	for _, server := range b.running() {
		server.abort()
	}
}

func (b *partsBackend) close() {
	b.cancelRetry()
	b.retrying.Lock()
	defer b.retrying.Unlock()
	var closing sync.WaitGroup
	for _, server := range b.running() {
		closing.Go(server.close)
	}
	closing.Wait()
	if b.copy != nil {
		b.copy.Release()
	}
	b.release()
}
