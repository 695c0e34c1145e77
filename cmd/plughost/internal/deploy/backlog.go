package deploy

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

const firstPause, longestPause = time.Second, 15 * time.Second

// A backlog decides what to deploy next. It has the last save of each plugin, by name, and
// never asks what the hosts serve: a rollback by someone else is no reason to deploy.
type backlog map[string]*save

type save struct {
	content
	state saveState
	// alone keeps it out of the deployments of others, after a refusal that it may have caused.
	alone   bool
	retryAt time.Time
	pause   time.Duration
}

type saveState int

const (
	waiting saveState = iota
	refused
	deployed
)

// next returns the saves to deploy together: those that are due, and the refused ones that they may help.
func (b backlog) next(now time.Time) (batch []*save) {
	all := b.sorted()
	for _, s := range all {
		if s.state != waiting || now.Before(s.retryAt) {
			continue
		} else if s.alone {
			return []*save{s}
		}
		batch = append(batch, s)
	}
	for i := 0; i < len(batch); i++ {
		for _, s := range all {
			if s.state == refused && !s.alone && s.isTiedTo(batch[i].Plugin) && !slices.Contains(batch, s) {
				batch = append(batch, s)
			}
		}
	}
	return batch
}

func (b backlog) sorted() (saves []*save) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		saves = append(saves, b[name])
	}
	return saves
}

// add takes in a new save. It may be what a refused one lacked.
func (b backlog) add(c content) {
	b[c.Name] = &save{content: c}
	for _, s := range b {
		s.alone = s.alone && s.state != refused
	}
}

// succeeded also gives the refused saves that depend on these another try.
func (b backlog) succeeded(batch []*save) {
	for _, s := range batch {
		s.state = deployed
	}
	for _, s := range b {
		if s.state == refused && slices.ContainsFunc(batch, func(done *save) bool { return s.needs(done.Plugin) }) {
			s.state = waiting
		}
	}
}

// failed sets back the saves that are to blame, so that the others can go on without them.
// If the failure may pass, it returns the pause before the next try.
func (b backlog) failed(batch []*save, err error, now time.Time) (pause time.Duration) {
	var cause host.Error
	if refusal, ok := errors.AsType[*client.Refusal](err); ok {
		cause = refusal.Cause
	}
	mayPass := slices.Contains([]wire.Code{"", wire.Unavailable, wire.Timeout, wire.RateLimited, "internal"}, cause.Code)
	if i := slices.IndexFunc(batch, func(s *save) bool { return s.Name == cause.Plugin }); i >= 0 {
		blamed := batch[i]
		if slices.ContainsFunc(batch, func(s *save) bool { return s != blamed && s.needs(blamed.Plugin) }) { // it may only not suit that one
			blamed.alone = true
			return 0
		}
		batch = []*save{blamed}
	} else if len(batch) > 1 && (!mayPass || errors.Is(err, client.ErrProxyLimit)) {
		for _, s := range batch {
			s.alone = true
		}
		return 0
	}
	for _, s := range batch {
		if !mayPass {
			s.state, s.alone = refused, true
		}
		pause = max(pause, min(2*s.pause, longestPause), firstPause)
	}
	if !mayPass {
		return 0
	}
	for _, s := range batch {
		s.state, s.pause, s.retryAt = waiting, pause, now.Add(pause)
	}
	return pause
}
