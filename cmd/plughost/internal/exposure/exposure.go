// Package exposure finds secrets that git would commit, or a database would hold.
package exposure

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/manifest"
)

// Secrets returns the keys at which the text of a config.json has a secret itself, and not only a reference to one.
func Secrets(m *manifest.Manifest, config []byte) (keys []string) {
	written, _ := jsondoc.ParseOptional(config)
	if written == nil {
		return nil
	}
	for _, pointer := range m.SecretPaths(written.Value) {
		if node := written.Find(jsondoc.ParsePointer(pointer)...); node != nil && isLiteral(node) {
			keys = append(keys, strings.Join(jsondoc.ParsePointer(pointer), "."))
		}
	}
	return keys
}

// InDatabase is the warning for secrets in the config of a deployed plugin.
func InDatabase(keys []string) string {
	return fmt.Sprintf("the database holds the secret in %s in the clear; write ${env:NAME} for it, and set that variable on each host", strings.Join(keys, ", "))
}

func isLiteral(node *jsondoc.Node) bool {
	for _, child := range node.Children {
		if isLiteral(child) {
			return true
		}
	}
	if text, ok := node.Value.(string); ok {
		return IsLiteral(text)
	}
	return node.Value != nil && !jsondoc.IsContainer(node.Value)
}

// IsLiteral reports whether a text in a config is a value, and does not name a variable that has it.
func IsLiteral(text string) bool { return text != "" && !strings.Contains(text, "${"+reference.Env) }

// Warning is for a plugin whose config.json holds a secret. It is "" unless git would commit that file.
func Warning(dir string) string {
	file, err := filepath.EvalSymlinks(filepath.Join(dir, manifest.ConfigFileName))
	if err != nil || !filepath.IsAbs(file) {
		return ""
	}
	const notIgnored = 1 // outside a checkout git exits with 128
	if exit, ok := errors.AsType[*exec.ExitError](git(file, "check-ignore", "--quiet")); !ok || exit.ExitCode() != notIgnored {
		return ""
	}
	remedy := "list it in a .gitignore"
	if git(file, "ls-files", "--error-unmatch") == nil {
		remedy += " and run `git rm --cached` on it"
	}
	return fmt.Sprintf("%s holds a secret, and git does not ignore it; %s, or write ${env:NAME} for the secret", file, remedy)
}

// git runs a command on a file. The folder may be a stranger's, so its settings must start no program.
func git(file string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit")
	cmd.Args = append(append(cmd.Args, args...), "--", filepath.Base(file))
	cmd.Dir, cmd.Env = filepath.Dir(file), append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return cmd.Run()
}
