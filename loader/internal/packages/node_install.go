package packages

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/realpath"
)

// npmNoise matches the lines after which npm has only its usage to tell.
var npmNoise = regexp.MustCompile(`^npm (?:error|ERR!) (?:Clean install a project|A complete log|Log files were not)`)

// unconfinableKey matches the settings that could send the host's password elsewhere, or have npm run a program.
var unconfinableKey = regexp.MustCompile(`proxy|ssl|^ca(?:\[\]|file)?$|^node-options$`)

func (n *node) install(ctx context.Context, s *site) (abi string, err error) {
	node, err := s.Launcher.Node(ctx)
	npm := launch.Beside(node, "npm")
	if err != nil || npm == "" {
		return "", cmp.Or(err, errNoNPM)
	}
	s.installs("Node packages with npm")
	s.programs, s.noise = append(launch.Installation(node), filepath.Dir(filepath.Dir(realpath.Of(npm))), filepath.Join(node, "../../include")), npmNoise
	s.path = filepath.Dir(node)
	public := configureNPM(s, node)
	for _, key := range slices.Sorted(maps.Keys(parseNPMRC(n.files[npmrcFile]))) {
		if s.confined() && unconfinableKey.MatchString(key) {
			return "", refuse("a confined plugin cannot set %q in its %s: take that out", key, npmrcFile)
		}
	}

	common := []string{"--prefix", s.project, "--omit=dev", "--global=false", "--dry-run=false", "--bin-links", "--no-audit", "--no-fund",
		"--no-update-notifier", "--no-progress", "--no-color", "--logs-max=0", "--foreground-scripts", "--globalconfig", s.privateFile("npmrc-global", "")}
	args := []string{"install", "--save", "--package-lock", "--lockfile-version=3", "--package-lock-only=false"}
	if n.lockFile != "" {
		args = []string{"ci", "--package-lock", "--package-lock-only=false"}
	} else if s.Exactly != nil {
		s.failure = cmp.Or(s.failure, n.lockExactly(s))
	}
	scripts := n.Manifest.InstallScripts
	fetch := s.fetching(npm, append(args, common...)...)
	if fetch.Env = append(fetch.Env, "npm_config_ignore_scripts=false"); !scripts || s.separate() {
		// Some releases of npm prepare a folder or a repository whatever they are told, under that one's own settings.
		fetch.Env = append(fetch.Env, "npm_config_ignore_scripts=true", "npm_config_script_shell=true", "npm_config_git=git")
	}
	if err = s.run(ctx, fetch); errors.Is(err, errFailed) && strings.Contains(err.Error(), "code EUSAGE") {
		return "", refuse("%s is stale: run `npm install --package-lock-only`%s", n.shown(n.lockFile), s.output.LastOutput())
	} else if err == nil && n.lockFile == "" {
		err = keepLock(s)
	}
	if err != nil || !scripts {
		return "", err
	}
	if s.separate() {
		common[len(common)-1] = os.DevNull
		rebuild := s.building(npm, append([]string{"rebuild", "--ignore-scripts=false"}, common...)...)
		rebuild.Env = append(rebuild.Env, public...)
		if err := cmp.Or(s.tidy(), s.run(ctx, rebuild)); err != nil {
			return "", err
		}
	}
	return s.Launcher.NodeABI(ctx) // a script may have compiled for it
}

// skippedScripts returns the packages of a node_modules whose install scripts did not run.
func (r *Recipe) skippedScripts(trees map[string]*versions.Tree) (names []string) {
	if r.Name != modulesName || r.Manifest.InstallScripts {
		return nil
	}
	var installed npmLock
	text, _ := readText(filepath.Join(trees[modulesName].Source, installedFile))
	_ = json.Unmarshal(text, &installed) // it serves only a hint
	for _, at := range slices.Sorted(maps.Keys(installed.Packages)) {
		if installed.Packages[at].HasInstallScript {
			names = append(names, strings.TrimPrefix(at, modulesName+"/"))
		}
	}
	return names
}

var npmSecret = regexp.MustCompile(`(?i)(?:^|:)(?:_auth|_authToken|_password|key|otp)$`)

// configureNPM has npm use the host's settings. It returns those that hold no secret, as variables.
func configureNPM(s *site, node string) (public []string) {
	settings := npmSettings(node)
	var file strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		if key == "prefix" || key == "userconfig" || key == "globalconfig" || key == "location" || key == "cache" && s.confined() {
			continue
		}
		// A login in the address of a registry would be written into lock files.
		if address, err := url.Parse(value); err == nil && address.User != nil && strings.HasSuffix(key, "registry") {
			password, _ := address.User.Password()
			login := base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))
			s.noteLocations(value)
			value = withoutLogins(value)
			file.WriteString("//" + address.Host + "/:_auth=" + login + "\n")
		}
		for line := range strings.SplitSeq(value, "\x00") {
			file.WriteString(key + "=" + strconv.Quote(line) + "\n")
		}
		switch {
		case npmSecret.MatchString(key):
			decoded, _ := base64.StdEncoding.DecodeString(value)
			s.conceal(value, string(decoded))
		case strings.HasSuffix(key, "keyfile"):
			s.noteKeyFile(value)
		case strings.HasSuffix(key, "file"), strings.HasSuffix(key, "proxy"):
			s.noteLocations(value)
		case value == withoutLogins(value) && !strings.ContainsAny(key, ":[") && key != "cache":
			public = append(public, "npm_config_"+strings.ReplaceAll(key, "-", "_")+"="+value)
		}
	}
	s.env = append(s.env, "npm_config_userconfig="+s.privateFile("npmrc", file.String()))
	return public
}

// npmSettings returns the host's, from its files and variables.
func npmSettings(node string) map[string]string {
	variables := map[string]string{}
	for name, value := range variablesWith("NPM_CONFIG_") {
		if name = name[len("npm_config_"):]; !strings.HasPrefix(name, "//") && name != "" {
			name = strings.ToLower(name[:1] + strings.ReplaceAll(name[1:], "_", "-"))
		}
		variables[name] = value
	}
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(reference string) string { return os.Getenv(strings.Trim(reference, "${}?")) })
	}
	prefix := cmp.Or(variables["prefix"], filepath.Dir(filepath.Dir(node)))
	settings := map[string]string{}
	for _, file := range []string{"/etc/npmrc", cmp.Or(variables["globalconfig"], filepath.Join(prefix, "etc", "npmrc")), cmp.Or(variables["userconfig"], inHome(npmrcFile))} {
		text, _ := readText(file)
		for key, value := range parseNPMRC(text) {
			settings[expand(key)] = expand(value)
		}
	}
	maps.Copy(settings, variables)
	return settings
}

// parseNPMRC joins the values of a list, such as ca[], with NUL.
func parseNPMRC(text []byte) map[string]string {
	settings := map[string]string{}
	file, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "=", AllowShadows: true, AllowBooleanKeys: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true}, text)
	if err != nil {
		return settings // npm says what is wrong with it
	}
	for _, key := range file.Section("").Keys() {
		values := key.ValueWithShadows()
		if !strings.HasSuffix(key.Name(), "[]") {
			values = values[max(len(values)-1, 0):]
		}
		settings[key.Name()] = strings.ReplaceAll(strings.Join(values, "\x00"), `\n`, "\n")
	}
	return settings
}
