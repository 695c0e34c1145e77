package loader

import "github.com/plughost/plughost/loader/internal/packages"

// PythonSettings returns what has uv, or else pip, fetch from where a build would: lines for
// a requirements file, and variables. Both may hold passwords. With ownIndex, the
// requirements name an index in place of the host's. It touches the disk.
func PythonSettings(withUV, ownIndex bool) (lines, env []string, err error) {
	return packages.PythonSettings(withUV, ownIndex)
}
