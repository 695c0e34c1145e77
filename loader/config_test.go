package loader_test

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/plughost/plughost/loader"
)

func TestEditConfigLosesNoOtherWrite(t *testing.T) {
	dir := layout{"config.json": "1"}.writeTo(t, t.TempDir())
	for i, edited := range [][]byte{[]byte("ours"), nil} {
		theirs := layout{"config.json": fmt.Sprint("theirs ", i)}
		err := loader.EditConfig(dir, func([]byte) ([]byte, error) {
			theirs.writeTo(t, dir)
			return edited, nil
		})
		if got := layoutOf(t, dir); !errors.Is(err, loader.ErrChanged) || !maps.Equal(got, theirs) {
			t.Errorf("writing %q: got %v, and the folder holds %q", edited, err, got)
		}
	}
	noError(t, loader.EditConfig(dir, func([]byte) ([]byte, error) { return nil, nil }))
	if got := layoutOf(t, dir); len(got) > 0 {
		t.Errorf("after a removal the folder holds %q", got)
	}
}
