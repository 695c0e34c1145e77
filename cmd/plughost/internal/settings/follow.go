package settings

import (
	"context"
	"strings"
	"time"
)

const (
	// One small file is cheap to poll, and polling sees every way of saving it.
	pollEvery = 100 * time.Millisecond
	// A file that is gone or empty is most often in the middle of being saved.
	blankMustLast = 2 * time.Second
)

// Follower reports the edits of a settings file.
type Follower struct {
	source   Source
	reported reading
}

// Follow is Load, and also returns a Follower for the edits made since.
func (src Source) Follow() (Settings, *Follower, error) {
	first := src.read()
	s, err := src.parse(first)
	return s, &Follower{source: src, reported: first}, err
}

// Run calls changed with what Load would return, each time that the file has
// changed and come to rest. It returns when ctx ends.
func (f *Follower) Run(ctx context.Context, changed func(Settings, error)) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	last, since := f.reported, time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := f.source.read()
		if now != last {
			last, since = now, time.Now()
			continue
		}
		blank := strings.TrimSpace(now.text) == ""
		if now == f.reported || blank && time.Since(since) < blankMustLast {
			continue
		}
		f.reported = now
		changed(f.source.parse(now))
	}
}
