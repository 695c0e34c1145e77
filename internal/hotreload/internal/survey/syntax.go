package survey

import (
	"time"

	"github.com/plughost/plughost/internal/loader"
)

// checkDelay leaves the machine to the plugins that start at once.
const checkDelay = 500 * time.Millisecond

// queueCheckLocked has the syntax of a lazy plugin's new code checked, as no
// start will show a mistake in it until someone calls.
func (s *Survey) queueCheckLocked(p *place, folder *loader.Folder) {
	p.syntaxError = nil
	if folder.Manifest == nil || !folder.Manifest.Lazy {
		return
	}
	s.unchecked = append(s.unchecked, p)
	if !s.checking {
		s.checking = true
		s.afterLocked(checkDelay, s.checkQueued)
	}
}

// checkQueued takes the newest first, so that an edit does not wait for all that a start-up queued.
func (s *Survey) checkQueued() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unchecked) > 0 && s.life.Err() == nil {
		p := s.unchecked[len(s.unchecked)-1]
		s.unchecked = s.unchecked[:len(s.unchecked)-1]
		folder := p.shown

		s.mu.Unlock()
		err := s.syntax.Check(s.life, folder)
		s.mu.Lock()

		if err != nil && p.shown.Digest == folder.Digest {
			p.syntaxError = err
			s.announceLocked(p.Name)
		}
	}
	s.unchecked, s.checking = nil, false
}
