package record

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/statedir"
)

func TestForgottenNameCostsOnlyItsDigests(t *testing.T) {
	dir, err := statedir.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	s, digest := NewStore(dir, nil), strings.Repeat("a", 64)
	s.List()
	_, err = s.Get("only asked for")
	if err := errors.Join(err, s.Save(Record{Name: "a", Revision: 2, Pending: digest}), s.Save(Record{Name: "b", Revision: 1})); err != nil {
		t.Fatal(err)
	}
	s.Forget("a")
	s.Forget("b")
	if digests, _ := s.Digests(); len(s.revisions) > 0 || len(s.named) != 1 || !slices.Equal(digests, []string{digest}) {
		t.Errorf("it keeps %v and %v", s.revisions, s.named)
	}
	if s.List(); len(s.revisions) > 0 {
		t.Errorf("after List it keeps %v", s.revisions)
	}
	if err := s.Save(Record{Name: "a", Revision: 1}); !errors.Is(err, ErrStale) {
		t.Errorf("an older save that comes late: got %v", err)
	}
}
