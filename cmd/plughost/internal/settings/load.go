package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/logging"
)

const (
	defaultFile = "config.yaml"
	maxFileSize = 1 << 20
)

// Inputs are what settings are made from: a file, and the flags that override it.
type Inputs struct {
	File        string // "" means config.yaml, if there is one
	Directories []string
	StateDir    string
	Listen      Address
	LogLevel    *logging.Level
	LogFormat   logging.Format
	database    string
}

func (in Inputs) Name() string { return cmp.Or(in.File, defaultFile) }

// Misnamed returns a warning if the settings seem to be in a file that is not read, or "".
func (in Inputs) Misnamed() string {
	const misnamed = "config.yml"
	_, wanted := os.Stat(defaultFile)
	if _, found := os.Stat(misnamed); in.File != "" || wanted == nil || found != nil {
		return ""
	}
	return fmt.Sprintf("%s is not read: if it holds plughost's settings, rename it to %s", misnamed, defaultFile)
}

// Load returns the settings. With an error it returns as much as it understood,
// so that a typo does not keep a command from finding the running host.
func (in Inputs) Load() (Settings, error) { return in.parse(in.read()) }

// A fileContent is the file's text, or why there is none.
type fileContent struct{ text, failure string }

func (in Inputs) read() fileContent {
	file, err := os.Open(in.Name())
	if errors.Is(err, fs.ErrNotExist) && in.File == "" {
		return fileContent{}
	} else if err != nil {
		return fileContent{failure: err.Error()}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return fileContent{failure: err.Error()}
	}
	if len(text) > maxFileSize {
		return fileContent{failure: fmt.Sprintf("%s is over the limit of %d MB", in.Name(), maxFileSize>>20)}
	}
	return fileContent{text: string(text)}
}

func (in Inputs) parse(r fileContent) (Settings, error) {
	s := Defaults()
	err := decode(in.Name(), r.text, &s)
	if problems := errors.Join(s.agentAsWritten().Check(), s.checkCallers(), s.Admin.TLS.check()); problems != nil {
		prefix := in.Name() + ": "
		err = errors.Join(err, errors.New(prefix+strings.ReplaceAll(problems.Error(), "\n", "\n"+prefix)))
	}
	if r.failure != "" {
		err = fmt.Errorf("reading the settings: %s", r.failure)
	}
	if len(in.Directories) > 0 {
		s.Plugins.Directories = nil
		for _, dir := range in.Directories {
			s.Plugins.Directories = append(s.Plugins.Directories, Path(dir))
		}
	}
	s.StateDir = cmp.Or(Path(in.StateDir), s.StateDir)
	s.Admin.Listen = cmp.Or(in.Listen, s.Admin.Listen)
	err = errors.Join(err, in.overrideDatabase(&s))
	s.Log.Level = *cmp.Or(in.LogLevel, &s.Log.Level)
	s.Log.Format = cmp.Or(in.LogFormat, s.Log.Format)
	return s, err
}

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
