package settings

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// One small file is cheap to poll, and polling sees every way of saving it.
	pollInterval = 100 * time.Millisecond
	// A file that is gone or empty is most often in the middle of being saved.
	blankDelay = 2 * time.Second
)

// Follower reports the edits of a settings file.
type Follower struct {
	inputs      Inputs
	reported    fileContent
	hadText     bool     // the settings in force came from a file with text in it
	missingDirs []string // plugin directories that the last edit named and that were missing
}

// Follow is Load, and also returns a Follower for the edits made since.
func (in Inputs) Follow() (Settings, *Follower, error) {
	first := in.read()
	s, err := in.parse(first)
	return s, &Follower{inputs: in, reported: first, hadText: !first.blank()}, err
}

func (r fileContent) blank() bool { return strings.TrimSpace(r.text) == "" }

// Run calls changed with what Load would return, each time that the file has
// changed and then stayed the same, and when a plugin directory that an edit named has
// appeared. A file that has lost its text is an error.
// Run returns when ctx ends.
func (f *Follower) Run(ctx context.Context, changed func(Settings, error)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	last, since := f.reported, time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := f.inputs.read()
		if now != last {
			last, since = now, time.Now()
			continue
		}
		blank := now.blank()
		appeared := slices.ContainsFunc(f.missingDirs, isDir)
		if now == f.reported && !appeared || blank && time.Since(since) < blankDelay {
			continue
		}
		f.reported = now
		s, err := f.inputs.parse(now)
		f.missingDirs = slices.DeleteFunc(s.Directories(), isDir)
		if blank && err == nil && f.hadText {
			// The defaults would drop the sandbox and the required guards, on what is most often an accident.
			err = fmt.Errorf(`%s is empty or gone: restore it, or write "{}" in it for the defaults`, f.inputs.Name())
		} else if err == nil {
			f.hadText = !blank
		}
		changed(s, err)
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
