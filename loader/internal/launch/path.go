package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/loader/internal/realpath"
)

// A searchPath is the folders of a PATH.
type searchPath []string

// searchPaths returns the PATH that the plugin's process gets, and the host's.
// The host's relative entries are left out, since they lead elsewhere for a plugin.
func (p Plugin) searchPaths() (own, hosts searchPath) {
	hosts = slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	for _, variable := range slices.Backward(p.Env) {
		if list, ok := strings.CutPrefix(variable, "PATH="); ok {
			return filepath.SplitList(list), hosts
		}
	}
	return hosts, hosts
}

// lookPath returns the first program of that name, or "". A relative entry starts where the plugin runs.
func (p Plugin) lookPath(name string, dirs searchPath) string {
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(p.workDir(), dir)
			if relative, _ := filepath.Rel(p.Dir, dir); !filepath.IsLocal(relative) && realpath.Within(p.workDir(), p.Dir) {
				dir = filepath.Join(p.SourceDir, relative) // the copy has no neighbours
			}
		}
		if path := filepath.Join(dir, name); isProgram(path) {
			return path
		}
	}
	return ""
}

// index returns the position of a program's folder, or -1.
func (s searchPath) index(program string) int {
	return slices.IndexFunc(s, func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(program) })
}

func (s searchPath) holds(program string) bool { return s.index(program) >= 0 }

// A shim is a version manager's stand-in for an interpreter. It does not work when confined.
type shim struct{ path, target string }

// bypassing puts the folder of each interpreter before that of its shim.
func (s searchPath) bypassing(shims []shim) searchPath {
	for _, shim := range shims {
		if at := s.index(shim.path); at >= 0 {
			s = slices.Concat(s[:at], searchPath{filepath.Dir(shim.target)}, s[at:])
		}
	}
	return s
}

func (s searchPath) variable() string {
	return "PATH=" + strings.Join(s, string(filepath.ListSeparator))
}

// packageVariables put the programs of the plugin's packages first on its PATH.
func (p Plugin) packageVariables() (env []string) {
	var bins searchPath
	if venv := filepath.Join(p.Dir, ".venv"); realpath.Exists(filepath.Join(venv, "bin", "python")) {
		bins, env = searchPath{filepath.Join(venv, "bin")}, []string{"VIRTUAL_ENV=" + venv}
		// `uv run` would install the packages again, unless it is asked for others.
		if p.BuiltVenv && !slices.ContainsFunc(p.Command, uvSelection.MatchString) {
			env = append(env, "UV_NO_SYNC=1")
		}
	}
	if bin := filepath.Join(p.Dir, "node_modules", ".bin"); realpath.Exists(bin) {
		bins = append(bins, bin)
	}
	if own, _ := p.searchPaths(); bins != nil {
		env = append(env, slices.Concat(bins, own).variable())
	}
	return env
}

var uvSelection = regexp.MustCompile(`^--(?:extra|group|only-group|package|all-[a-z]+)(?:=|$)`)
