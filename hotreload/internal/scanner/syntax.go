package scanner

import (
	"time"

	"github.com/plughost/plughost/loader"
)

// checkDelay keeps syntax checks from competing with the plugins that are starting.
const checkDelay = 500 * time.Millisecond

// queueCheckLocked schedules a syntax check of a lazy plugin's new code, since a
// mistake in it would otherwise show only at the first call.
func (s *Scanner) queueCheckLocked(f *folder, reading *loader.Folder) {
	f.syntaxError = nil
	if reading.Manifest == nil || !reading.Manifest.Lazy {
		return
	}
	s.unchecked = append(s.unchecked, f)
	if !s.checking {
		s.checking = true
		s.afterLocked(checkDelay, s.checkQueued)
	}
}

// checkQueued takes the newest first, so that an edit does not wait for all that a start-up queued.
func (s *Scanner) checkQueued() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unchecked) > 0 && s.ctx.Err() == nil {
		f := s.unchecked[len(s.unchecked)-1]
		s.unchecked = s.unchecked[:len(s.unchecked)-1]
		reading := f.published

		s.mu.Unlock()
		err := s.options.CheckSyntax(s.ctx, reading)
		s.mu.Lock()

		if err != nil && f.published.Digest == reading.Digest {
			f.syntaxError = err
			s.markChangedLocked(f.Name)
		}
	}
	s.unchecked, s.checking = nil, false
}
