package runner

import (
	"regexp"
	"slices"
	"strings"
)

// meaning is what an option does.
type meaning int

const (
	unknown        meaning = iota
	flag                   // it takes no value, and does not change what runs
	harmlessValue          // it takes one, and does not either
	fetchesNothing         // only what is installed runs
	cache
	fromPackage
	withPackages
	index
	extraIndex
	findLinks
	noIndex
	prerelease
	python
)

// looksLikeFlag matches those of the unknown options that take no value.
var looksLikeFlag = regexp.MustCompile(`^(?:-[yqitdn]+|-\w.+|--|--(?:rm|init|interactive|tty|bun|read-only|pypackages|editable|lfs|(?:no|prefer|ignore|legacy)-[a-z-]+))$`)

func (m meaning) takesValue(option string) bool {
	if m == unknown {
		return !looksLikeFlag.MatchString(option)
	}
	return m != flag && m != fetchesNothing && m != noIndex
}

type dialect struct {
	registry Registry
	verb     []string // the arguments that make the program a runner
	// variables is the prefix of those that stand for long options.
	variables string
	options   map[meaning]string
}

func (d dialect) meaningOf(option string) meaning {
	for meaning, options := range d.options {
		if slices.Contains(strings.Fields(options), option) {
			return meaning
		}
	}
	return unknown
}

func dialectOf(program string) (d dialect, known bool) {
	switch program {
	case "npx", "bunx", "pnpx":
		return npx(), true
	case "npm":
		return npx("exec"), true
	case "pnpm", "yarn":
		return npx("dlx"), true
	case "uvx":
		return uvx(), true
	case "uv":
		return uvx("tool", "run"), true
	case "pipx":
		return pipx(), true
	case "docker", "podman":
		return dialect{registry: Images, verb: []string{"run"}, options: map[meaning]string{flag: "--quiet --privileged --detach"}}, true
	}
	return d, false
}

func npx(verb ...string) dialect {
	return dialect{NPM, verb, "NPM_CONFIG_", map[meaning]string{
		flag: "-- -y --yes -q --quiet -s --silent --offline --prefer-offline --prefer-online --ignore-existing " +
			"--no-audit --no-fund --no-progress --no-update-notifier",
		harmlessValue:  "--loglevel",
		cache:          "--cache",
		fetchesNothing: "--no --no-install",
		fromPackage:    "-p --package",
		index:          "--registry",
	}}
}

func uvx(verb ...string) dialect {
	return dialect{PyPI, verb, "UV_", map[meaning]string{
		flag: "-- -q -qq --quiet -v -vv --verbose -n --no-cache -U --upgrade --refresh --reinstall --isolated --offline " +
			"--no-progress --no-config --no-env-file --compile-bytecode --native-tls --system-certs --no-python-downloads",
		harmlessValue: "--color --link-mode --refresh-package --reinstall-package -P --upgrade-package --python-preference",
		cache:         "--cache-dir",
		fromPackage:   "--from",
		withPackages:  "-w --with",
		index:         "-i --index-url --default-index",
		extraIndex:    "--extra-index-url --index",
		findLinks:     "-f --find-links",
		noIndex:       "--no-index",
		prerelease:    "--prerelease",
		python:        "-p --python",
	}}
}

// pipx hands pip's variables on, so pip's options are here too.
func pipx() dialect {
	return dialect{PyPI, []string{"run"}, "PIP_", map[meaning]string{
		flag:          "-- -q --quiet -v --verbose --no-cache",
		harmlessValue: "--cache-dir --no-cache-dir",
		fromPackage:   "--spec",
		withPackages:  "--with",
		index:         "-i --index-url",
		extraIndex:    "--extra-index-url",
		findLinks:     "--find-links",
		noIndex:       "--no-index",
		python:        "--python",
	}}
}
