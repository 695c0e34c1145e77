package resolve

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/loader"
)

func hasUV() bool {
	_, err := exec.LookPath("uv")
	return err == nil
}

// An installer is uv's pip, or else pip itself, with a file of requirements.
type installer struct {
	tool
	options []string
}

const requestFile = "requirements.in"

// installer writes specs to the requestFile in dir, after the user's own index.
func (r Request) installer(dir string, specs ...string) (i installer, err error) {
	if i.options = r.indexOptions(); !r.Build {
		i.options = append(i.options, "--only-binary=:all:")
	}
	prerelease := "--pre"
	if hasUV() {
		i.tool = tool{name: "uv", command: []string{"uv", "pip", "--quiet"}}
		i.options, prerelease = append(i.options, "--python="+cmp.Or(r.Python, "python3")), "--prerelease=allow"
		if r.Index != "" { // as UV_DEFAULT_INDEX goes before an --index-url
			i.options[0] = "--default-index=" + r.Index
		}
	} else {
		i.tool = tool{name: "pip", command: []string{"python3", "-m", "pip", "--quiet", "--no-input", "--disable-pip-version-check"}}
	}
	if r.Prerelease {
		i.options = append(i.options, prerelease)
	}
	index, env, err := loader.PythonSettings(hasUV(), r.Index != "" || r.NoIndex)
	i.dir, i.env = dir, append(env, "PIP_REQUIRE_VIRTUALENV=0", "PIP_USER=0")
	i.secrets = redact.Credentials("", strings.Join(slices.Concat(index, env), " "))
	// An empty uv.toml keeps uv from reading one that anybody may have put in /tmp.
	return i, errors.Join(err, os.WriteFile(filepath.Join(dir, "uv.toml"), nil, 0o600),
		os.WriteFile(filepath.Join(dir, requestFile), []byte(strings.Join(slices.Concat(index, specs), "\n")+"\n"), 0o600))
}

func (i installer) run(ctx context.Context, args ...string) ([]byte, error) {
	return i.tool.run(ctx, slices.Concat(args, i.options)...)
}

// indexOptions are valid on a command line, and as lines of a requirements.txt.
func (r Request) indexOptions() (options []string) {
	if r.Index != "" {
		options = append(options, "--index-url="+r.Index)
	}
	for _, index := range r.ExtraIndexes {
		options = append(options, "--extra-index-url="+index)
	}
	for _, links := range r.FindLinks {
		options = append(options, "--find-links="+links)
	}
	if r.NoIndex {
		options = append(options, "--no-index")
	}
	return options
}
