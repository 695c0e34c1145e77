package packages

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/sandbox"
)

// login matches the user and password of a URL on the web. "git" in ssh://git@ is neither.
var login = regexp.MustCompile(`(https?://)[^/\s"']+@`)

func withoutLogins(text string) string { return login.ReplaceAllString(text, "$1") }

// secretOf returns the password of a login, or else its user, which is then a token.
func secretOf(login string) string {
	_, both, _ := strings.Cut(strings.TrimSuffix(login, "@"), "://")
	user, password, _ := strings.Cut(both, ":")
	return cmp.Or(password, user)
}

// conceal notes secrets of the host, which no output is to show and no confined code to read.
func (s *site) conceal(secrets ...string) {
	for _, secret := range secrets {
		if secret != "" {
			s.hasSecret = true
			s.secrets.Keep(secret)
		}
	}
}

// noteLocations takes in the URLs and paths that the host's settings name.
func (s *site) noteLocations(locations ...string) {
	for _, location := range locations {
		s.conceal(redact.Credentials("", location)...)
		if found := login.FindString(location); found != "" {
			s.conceal(secretOf(found))
		}
		if path, isPath := localPath(location); isPath {
			absolute, _ := filepath.Abs(path)
			s.settings = append(s.settings, absolute)
		}
	}
}

// noteKeyFile takes in the file of a client's private key, if there is one.
func (s *site) noteKeyFile(file string) {
	s.hasSecret = s.hasSecret || file != ""
	s.noteLocations(file)
}

// toolVariables are what compilers and git get, beyond what a plugin does.
var toolVariables = []string{
	"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "CARGO_HOME", "RUSTUP_HOME", "GIT_SSL_CAINFO",
}

// userVariables lead to the user's own files, and so are for a build that is not confined.
var userVariables = []string{
	"SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "VOLTA_HOME", "USER", "LOGNAME",
}

// fetching returns a command that has the network, and the host's settings.
func (s *site) fetching(path string, args ...string) process.Command {
	command := s.command(path, args)
	if command.Env = append(command.Env, s.env...); s.confined() {
		access := command.Sandbox.Access
		// A cache has the addresses that it was filled from.
		command.Env = append(command.Env, "npm_config_cache="+filepath.Join(s.private, "npm"), "UV_CACHE_DIR="+filepath.Join(s.private, "uv"), "PIP_NO_CACHE_DIR=1")
		access.Network, access.Read, access.Write = true, append(access.Read, s.grantable(s.settings)...), append(access.Write, s.private)
	}
	return command
}

// building returns a command for the code of a confined plugin's packages. It has no more than the plugin.
func (s *site) building(path string, args ...string) process.Command {
	command := s.command(path, args)
	if !command.Sandbox.Access.Network {
		command.Env = slices.DeleteFunc(command.Env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return strings.HasSuffix(strings.ToUpper(name), "_PROXY")
		})
	}
	return command
}

// command gives a confined build a home of its own, so that it shares no cache with another.
func (s *site) command(path string, args []string) process.Command {
	home := filepath.Join(s.work, "home")
	command := process.Command{Path: path, Args: args, Dir: s.project, Env: append(launch.Inherited(), "GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES="+filepath.Dir(s.work), "PYTHONDONTWRITEBYTECODE=1")}
	if s.path != "" {
		command.Env = append(command.Env, "PATH="+s.path+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	names := toolVariables
	if !s.confined() {
		names = slices.Concat(names, userVariables)
	}
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	if command.Env = append(command.Env, "TMPDIR="+home); !s.confined() {
		return command
	}
	granted := s.Sandbox.Access
	command.Env = append(command.Env, "HOME="+home, "GIT_CONFIG_NOSYSTEM=1")
	command.Sandbox = &sandbox.Sandbox{System: s.Sandbox.System, Access: &sandbox.Access{
		Network: granted.Network,
		Read:    slices.Concat(granted.Read, granted.Write, s.grantable(slices.Concat(s.programs, s.readable, launch.Certificates()))),
		Write:   []string{s.work},
	}}
	return command
}

func (s *site) grantable(paths []string) (resolved []string) {
	for _, path := range paths {
		if real := realpath.Of(path); filepath.IsAbs(real) && !s.Private(real) {
			resolved = append(resolved, real)
		}
	}
	return resolved
}
