package launch

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
)

// Installation returns the files of an interpreter that the host has found.
func Installation(program string) (files []string) {
	for _, path := range []string{program, realpath.Of(program)} { // they differ in a virtual environment
		prefix := filepath.Dir(filepath.Dir(path))
		files = slices.Concat(files, partsOf(prefix, "bin", "lib", "lib64", "pyvenv.cfg"), basePython(prefix))
	}
	return files
}

// partsOf returns the named parts of a prefix, and the data that OpenSSL, ICU and
// the like look for there. All of it will not do, since it may be a home folder.
func partsOf(prefix string, parts ...string) (files []string) {
	parts = append(parts, "ssl/openssl.cnf", "ssl/ct_log_list.cnf", "ssl/cert.pem", "ssl/cacert.pem", "ssl/certs",
		"share/zoneinfo", "share/icu", "share/locale", "share/terminfo")
	for _, part := range parts {
		files = append(files, filepath.Join(prefix, part))
	}
	return files
}

// ownPartsOf is partsOf for a prefix, free of links, that a plugin's author
// has named and may have made. It leaves out the links that lead elsewhere.
func ownPartsOf(prefix string, parts ...string) []string {
	return slices.DeleteFunc(partsOf(prefix, parts...), func(path string) bool { return !realpath.Within(realpath.Of(path), prefix) })
}

// basePython returns the program and the files of the Python that a virtual
// environment was made from. A plugin's author can make that point anywhere,
// so a folder counts only if it really holds a standard library.
func basePython(venv string) (files []string) {
	settings, _ := jsondoc.ReadFile(filepath.Join(venv, "pyvenv.cfg"))
	home := regexp.MustCompile(`(?m)^home\s*=\s*(.*\S)`).FindSubmatch(settings)
	if home == nil {
		return nil
	}
	program := realpath.Of(filepath.Join(venv, "bin", "python"))
	if isProgram(program) && strings.HasPrefix(filepath.Base(program), "python") {
		files = append(files, program)
	}
	for _, bin := range []string{string(home[1]), filepath.Dir(program)} {
		for _, lib := range pythonLibraries(filepath.Dir(bin)) {
			files = append(files, ownPartsOf(filepath.Dir(lib), filepath.Base(lib))...)
		}
	}
	return files
}

// pythonLibraries returns the lib folders, free of links, that hold a prefix's standard library.
func pythonLibraries(prefix string) (dirs []string) {
	modules, _ := fs.Glob(os.DirFS(prefix), "lib*/python3*/os.py")
	for _, module := range modules {
		real := realpath.Of(filepath.Join(prefix, module))
		if match := regexp.MustCompile(`^(.*/lib(?:64)?)/python3[^/]*/os\.py$`).FindStringSubmatch(real); match != nil && realpath.Exists(real) {
			dirs = append(dirs, match[1])
		}
	}
	return dirs
}
