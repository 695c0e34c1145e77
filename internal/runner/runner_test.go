package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/runner"
)

// describe parses a line, which may start with variables.
func describe(line string) string {
	words, env := strings.Fields(line), []string(nil)
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	c, ok := runner.Parse(words)
	if !ok || !c.Floats() {
		return "does not float"
	}
	if c.ReadEnv(env); c.Unknown != "" {
		return "unknown: " + c.Unknown
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %v %q %v %s", c.Registry, c.Packages, c.Program, words[c.FirstArg:], jsondoc.Encode(c.Options)), " {}")
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @scope/server@latest -p 80":                    `npm [@scope/server@latest] "" [-p 80]`,
		"/opt/node/bin/npx --yes=true -- server":               `npm [server] "" []`,
		"npx -p a --package=b@1 run x":                         `npm [a b@1] "run" [x]`,
		`cmd /c C:\node\npx.cmd -y server x`:                   `npm [server] "" [x]`,
		"npx github:me/server":                                 `npm [github:me/server] "" []`,
		"npx discord.js":                                       `npm [discord.js] "" []`,
		"npm exec server -- --x":                               `npm [server] "" [--x]`,
		"npm exec -y -- server --x":                            `npm [server] "" [--x]`,
		"npm exec server --x":                                  "unknown: an option after the package",
		"pnpm dlx server":                                      `npm [server] "" []`,
		"npm_config_registry=https://r npx server":             `npm [server] "" [] {"index":"https://r"}`,
		"NPM_CONFIG_REGISTRY=https://r npx --registry=h s":     `npm [s] "" [] {"index":"h"}`,
		"NPM_CONFIG_USERCONFIG=/x npx server":                  "unknown: NPM_CONFIG_USERCONFIG",
		"UV_THREADPOOL_SIZE=8 UV_NO_CACHE=1 KEY=1 uvx server":  `pypi [server] "" []`,
		"npx --node-options=--inspect server":                  "unknown: --node-options",
		"npx -p a -c run":                                      "unknown: -c",
		"uvx -ihttps://me:secret@host server":                  "unknown: -i",
		"uvx server@latest --port 1":                           `pypi [server] "" [--port 1]`,
		"uvx server[a,b]@1.2":                                  `pypi [server[a,b]==1.2] "" []`,
		"uvx -p 3.12 --with a[x,y]>1,<3,b -w c --from s@2 run": `pypi [s==2 a[x,y]>1,<3 b c] "run" [] {"python":"3.12"}`,
		"uvx --from git+https://host/repo@v1 run x":            `pypi [git+https://host/repo@v1] "run" [x]`,
		"uv tool run --prerelease=allow server":                `pypi [server] "" [] {"prerelease":true}`,
		"UV_INDEX_URL=i UV_NO_INDEX=1 UV_FIND_LINKS=/w uvx s":  `pypi [s] "" [] {"index":"i","find_links":["/w"],"no_index":true}`,
		"uvx --with-requirements r.txt server":                 "unknown: --with-requirements",
		"PIP_EXTRA_INDEX_URL=e pipx run --spec s==1 run x":     `pypi [s==1] "run" [x] {"extra_indexes":["e"]}`,
		"npx --no-install server":                              "does not float",
		"npx ./server":                                         "does not float",
		"uvx --from ${CLAUDE_PLUGIN_ROOT} run":                 "does not float",
		"uv run server":                                        "does not float",
		"docker run -i --rm image":                             "does not float",
		"cmd /c":                                               "does not float",
		"npx -y":                                               "does not float",
	} {
		if got := describe(line); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}
