package settings

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/loader"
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
	anySet   bool     // the settings in force came from a file with text in it
	awaited  []string // the missing plugin directories of the last edit, which may have been refused for them
}

// Follow is Load, and also returns a Follower for the edits made since.
func (src Source) Follow() (Settings, *Follower, error) {
	first := src.read()
	s, err := src.parse(first)
	return s, &Follower{source: src, reported: first, anySet: !first.blank()}, err
}

func (r reading) blank() bool { return strings.TrimSpace(r.text) == "" }

// Run calls changed with what Load would return, each time that the file has
// changed and come to rest, and when a plugin directory that an edit named has
// appeared. A file that has lost its text is an error.
// Run returns when ctx ends.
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
		blank := now.blank()
		appeared := len(loader.Missing(f.awaited)) < len(f.awaited)
		if now == f.reported && !appeared || blank && time.Since(since) < blankMustLast {
			continue
		}
		f.reported = now
		s, err := f.source.parse(now)
		f.awaited = loader.Missing(s.Directories())
		if blank && err == nil && f.anySet {
			// The defaults would drop the sandbox and the required guards, on what is most often a slip.
			err = fmt.Errorf(`%s is empty or gone: restore it, or write "{}" in it for the defaults`, f.source.Name())
		} else if err == nil {
			f.anySet = !blank
		}
		changed(s, err)
	}
}
