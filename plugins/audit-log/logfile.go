package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	maxWaiting = 4 << 20 // bytes, which is about 15,000 lines
	retryAfter = time.Second
)

// A logFile appends lines to a file, and keeps those that it could not write yet.
type logFile struct {
	mu      sync.Mutex
	path    string
	backlog backlog
	retry   *time.Timer // nil unless a retry is scheduled
}

// A backlog is also the plugin's state, so that it outlasts a reload or a shutdown.
type backlog struct {
	Waiting []byte `json:"waiting"`
	Lost    int    `json:"lost"` // lines that there was no room for
}

// setPath checks that path can be written, and sends later lines there.
func (l *logFile) setPath(path string) error {
	if _, err := appendTo(path, nil); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.path = path
	return nil
}

func (l *logFile) write(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.backlog.Waiting) >= maxWaiting {
		if err := l.flushLocked(); err != nil {
			l.backlog.Lost++
			return err
		}
	}
	l.backlog.Waiting = append(l.backlog.Waiting, line...)
	return l.flushLocked()
}

// flushLocked writes what waits, and then how many lines were lost. After a failure it tries again by itself.
func (l *logFile) flushLocked() error {
	b := &l.backlog
	for len(b.Waiting) > 0 {
		n, err := appendTo(l.path, b.Waiting)
		if b.Waiting = b.Waiting[n:]; err != nil {
			if l.retry == nil {
				l.retry = time.AfterFunc(retryAfter, l.tryAgain)
			}
			return err
		}
		if b.Waiting = nil; b.Lost > 0 {
			b.Waiting = fmt.Appendf(nil, `{"time":%q,"event":"lost","lines":%d}`+"\n", time.Now().UTC().Format(time.RFC3339Nano), b.Lost)
			b.Lost = 0
		}
	}
	return nil
}

func (l *logFile) tryAgain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retry = nil
	_ = l.flushLocked() // it was reported when the line came
}

// handOver removes and returns the backlog, or nil if all could be written.
func (l *logFile) handOver() any {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flushLocked() == nil {
		return nil
	}
	left := l.backlog
	l.backlog = backlog{}
	return left
}

// resume writes the backlog that the previous process handed over.
func (l *logFile) resume(state json.RawMessage) error {
	if state == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := json.Unmarshal(state, &l.backlog); err != nil {
		return err
	}
	_ = l.flushLocked() // it tries again by itself
	return nil
}

// appendTo opens the file anew each time, so that it can be rotated by renaming it or its folder.
func appendTo(path string, text []byte) (written int, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	written, err = file.Write(text)
	return written, errors.Join(err, file.Close())
}
