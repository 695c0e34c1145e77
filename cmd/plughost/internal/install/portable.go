package install

import (
	"fmt"
	"path/filepath"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
)

// CheckPortable refuses what names a file of this machine, and so would mean something else on another.
func (o AddOptions) CheckPortable() error {
	s, err := parseSource(o.Source)
	switch {
	case err != nil:
		return err
	case s.bundle != "":
		return errNotPortable(o.Source, "copy it to the host's machine, and add it there")
	case filepath.IsAbs(s.repository):
		return errNotPortable(o.Source, "push it, and add it by a URL that the host can reach")
	}
	return importer.CheckPortableArgs(o.Args)
}

// CheckPortable is as for AddOptions.
func (o UpdateOptions) CheckPortable() error {
	if bundleExt.MatchString(o.To) {
		return errNotPortable(o.To, "copy it to the host's machine, and update there")
	}
	return nil
}

func errNotPortable(path, fix string) error {
	return fmt.Errorf("%s is a local path, which cannot be used with --host; %s", path, fix)
}
