package hotreload

import (
	"context"

	"github.com/plughost/plughost/internal/loader"
)

// prepare does all that can be done while the old version serves.
func (s *step) prepare(m *move) error {
	if err := s.vet(m); err != nil {
		return err
	}
	if m.mode == modeRestart {
		if err := s.build(m); err != nil {
			return err
		}
	} else if err := s.start(m); err != nil {
		return m.withRemedy(err)
	}
	if err := s.writeAhead(m); err != nil {
		return err
	}
	return s.ctx.Err()
}

// vet captures a move's version, and runs it in a throwaway host if that is called
// for. A trial's own versions are captured already, and get no second one.
func (s *step) vet(m *move) error {
	if s.try == nil {
		return nil
	}
	if m.folder != nil {
		if err := s.loader.Capture(s.ctx, m.folder); err != nil {
			return err
		}
	}
	if err := s.rehearse(m); err != nil || m.testsLate() {
		return err
	}
	return s.test(m)
}

// testsLate reports whether the example calls must wait until the old process has ended.
func (m *move) testsLate() bool { return m.mode == modeRestart && m.to.exclusive() }

// build finds what it can of what would keep a version from starting.
func (s *step) build(m *move) error {
	if err := s.checkSyntax(m); err != nil {
		return err
	}
	return s.loader.Build(s.ctx, s.spec(m, m.to))
}

// checkSyntax reads the author's folder, so it checks only code that is new there.
func (s *step) checkSyntax(m *move) error {
	if !m.newCode || m.folder == nil || s.try == nil {
		return nil
	}
	if err := s.syntax.Check(s.ctx, m.folder); err != nil {
		return syntaxError{err}
	}
	return nil
}

// start starts the process of the new version.
func (s *step) start(m *move) (err error) {
	var replaces *loader.Instance
	if m.upgrade && m.from != nil && !s.force {
		replaces = m.from.Instance
	}
	if m.next, err = s.launch(s.ctx, m, m.to, replaces); err == nil {
		return nil
	}
	if s.ctx.Err() == nil && m.mode != modeRestart && s.checkSyntax(m) != nil {
		return syntaxError{err}
	}
	return err
}

// launch starts a process of the old or the new version. Its unit is in no table.
func (s *step) launch(ctx context.Context, m *move, rel *release, replaces *loader.Instance) (_ *instance, err error) {
	spec := s.spec(m, rel)
	if spec.DataDir, err = s.store.DataDir(rel.Name); err != nil {
		return nil, err
	}
	unit := s.registry.NewVersion(rel.manifest, rel.config, spec.DataDir)
	spec.Replaces, spec.Declare, spec.Ask = replaces, unit.Declare, s.registry.Background(rel.manifest)
	started, err := s.startInstance(s.loader, ctx, spec)
	if err != nil {
		return nil, err
	}
	unit.Bind(started.Handlers)
	s.tasks.Go(func() {
		<-started.Done()
		unit.Hold()
		s.wake()
	})
	return &instance{Instance: started, unit: unit, release: rel}, nil
}

func (s *step) spec(m *move, rel *release) loader.Spec {
	return loader.Spec{
		Manifest: rel.manifest, Config: rel.config, Digest: rel.digest, Code: rel.code,
		SourceDir: m.dir, Sandbox: s.sandbox, Secrets: &s.observer.Secrets,
		Log: s.observer.LogFunc(rel.Name, rel.Version.String()), Progress: m.report,
	}
}

func (m *move) report(progress string) {
	r := m.step.Reconciler
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.progress = progress; progress != "" {
		r.observer.Logger().Info().Str("plugin", m.entry.name).Str("progress", progress).Msg("working")
	}
}
