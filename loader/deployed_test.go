package loader_test

import (
	"testing"

	"github.com/plughost/plughost/loader"
)

func TestAnUploadIsTheVersionOfItsFolder(t *testing.T) {
	h := newHarness(t)
	dir := folderWith(t, layout{"lib/a.py": "a = 1", "config.json": "{}"})
	upload, err := loader.Pack(dir)
	noError(t, err)
	_, err = h.Unpack(t.Context(), upload.Name, upload.Digest, upload.Archive)
	noError(t, err)
	f := h.LayOut(upload.Name, upload.Digest, upload.Config, nil)
	noError(t, f.Err)
	noError(t, h.Capture(t.Context(), f))
	if local, shown := readFolder(t, dir, nil), readFolder(t, f.Dir, nil); f.Digest != local.Digest || shown.Digest != local.Digest {
		t.Errorf("the digest is %s, and that of what is shown %s; want %s", f.Digest, shown.Digest, local.Digest)
	}
	noError(t, h.ClearAway(upload.Name))
}
