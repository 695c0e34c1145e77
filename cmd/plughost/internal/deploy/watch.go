package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

// Watcher deploys the plugins of its paths at the start, and again after each settled edit.
type Watcher struct {
	Paths []string
	// Deploy makes one deployment, and tells of it unless it returns an error.
	Deploy func(context.Context, []Plugin) error
	// Failed and Note tell the user. They may be called at any time, from any goroutine.
	Failed func(error)
	Note   func(string)

	survey  *survey
	backlog backlog
	running *attempt
	// The user is told once of a problem, for as long as it lasts.
	problems, warnings []string
	outage             string
}

type attempt struct {
	batch   []*save
	callOff context.CancelFunc
	ended   chan error
}

// Run returns when ctx ends, or with an error that no edit and no wait can mend.
func (w *Watcher) Run(ctx context.Context) (err error) {
	wake := make(chan struct{}, 1)
	wakeIn := func(wait time.Duration) {
		time.AfterFunc(wait, func() { wakeup.Signal(wake) })
	}
	if w.survey, err = newSurvey(w.Paths, wakeIn, w.Note); err != nil {
		return err
	}
	defer w.survey.watcher.Close()
	w.backlog = backlog{}
	for {
		if more := w.look(); !more && w.running == nil {
			w.begin(ctx)
		}
		var ended chan error
		if w.running != nil {
			ended = w.running.ended
		}
		select {
		case <-wake:
		case err := <-ended:
			if err := w.finish(ctx, err); err != nil {
				return err
			}
		case <-ctx.Done():
			w.callOff()
			return nil
		}
	}
}

// look brings the backlog up to date with the folders.
func (w *Watcher) look() (more bool) {
	contents, problems, more := w.survey.look()
	claims := map[string][]content{}
	for _, c := range contents {
		if claims[c.Name] = append(claims[c.Name], c); c.err != nil {
			problems = append(problems, c.err)
		}
	}
	for _, c := range contents {
		switch rivals, last := claims[c.Name], w.backlog[c.Name]; {
		case c.err != nil:
		case len(rivals) > 1:
			problems = append(problems, sameName(rivals[0].Plugin, rivals[1].Plugin))
		case last != nil && last.id == c.id:
			last.Dir = c.Dir
		default:
			w.replace(last)
			w.backlog.add(c)
		}
	}
	for _, s := range w.backlog.sorted() {
		if claims[s.Name] == nil && !more { // or it may only have been moved
			w.replace(s)
			delete(w.backlog, s.Name)
			w.Note(fmt.Sprintf(`%s no longer holds %s, but nothing was undeployed; to remove it from the hosts, run "plughost undeploy %[2]s"`, s.Dir, s.Name))
		}
	}
	var texts []string
	for _, problem := range problems {
		if text := problem.Error(); !slices.Contains(texts, text) {
			if texts = append(texts, text); !slices.Contains(w.problems, text) {
				w.Failed(problem)
			}
		}
	}
	w.problems = texts
	return more
}

// replace calls off the deployment of a save that is out of date.
func (w *Watcher) replace(old *save) {
	if w.running != nil && slices.Contains(w.running.batch, old) && w.callOff() {
		w.Note(old.Dir + " has changed, so the deployment that was under way is given up, unless it was proved already")
	}
}

// callOff ends the running attempt, and reports whether that cut it short.
func (w *Watcher) callOff() bool {
	a := w.running
	if w.running = nil; a == nil {
		return false
	}
	a.callOff()
	err := <-a.ended
	if err == nil {
		w.backlog.succeeded(a.batch)
	}
	return err != nil
}

func (w *Watcher) begin(ctx context.Context) {
	batch := w.backlog.next(time.Now())
	if batch == nil {
		return
	}
	var plugins []Plugin
	for _, s := range batch {
		plugins = append(plugins, s.Plugin)
		for _, warning := range s.warnings() {
			if !slices.Contains(w.warnings, warning) {
				w.warnings = append(w.warnings, warning)
				w.Note(warning)
			}
		}
	}
	a := &attempt{batch: batch, ended: make(chan error)}
	ctx, a.callOff = context.WithCancel(ctx)
	w.running = a
	go func() { a.ended <- w.Deploy(ctx, plugins) }()
}

// finish takes in how the running attempt has ended.
func (w *Watcher) finish(ctx context.Context, err error) error {
	a, lastOutage := w.running, w.outage
	a.callOff()
	w.running, w.outage = nil, ""
	refusal, _ := errors.AsType[*client.Refusal](err)
	switch {
	case err == nil:
		w.backlog.succeeded(a.batch)
		return nil
	case ctx.Err() != nil:
		return nil
	case client.Refused(err, wire.Unauthorized), client.Refused(err, wire.Denied) && refusal.Cause.Plugin == "":
		return err
	}
	if pause := w.backlog.failed(a.batch, err, time.Now()); pause > 0 {
		w.survey.wakeIn(pause)
		w.outage, err = err.Error(), fmt.Errorf("%w\nit is tried again until it works", err)
	}
	if w.outage == "" || w.outage != lastOutage {
		w.Failed(err)
	}
	return nil
}
