package resolve

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/redact"
)

// Checkout is one commit of a repository, in a temporary folder.
type Checkout struct {
	Dir, Commit string

	git tool
}

var (
	refName     = regexp.MustCompile(`^[^-+^\s:*?~\\][^\s:*?^~\\]*$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{4,64}$`)
	userInURL   = regexp.MustCompile(`^https?://([^/:@]{8,})[:@]`)
)

// Git checks out a branch, a tag or a commit, or for "" the default branch. The Checkout must be closed.
func Git(ctx context.Context, url, ref string) (*Checkout, error) {
	if ref != "" && !refName.MatchString(ref) {
		return nil, fmt.Errorf("%q is not the name of a branch, a tag or a commit", ref)
	}
	dir, err := os.MkdirTemp("", "plughost-git-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	c := &Checkout{Dir: dir, git: tool{
		name: "git", dir: dir, secrets: redact.Credentials("", url),
		command: []string{"git", "-c", "core.hooksPath=/dev/null", "-c", "core.autocrlf=false", "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"},
	}}
	if user := userInURL.FindStringSubmatch(url); user != nil {
		c.git.secrets = append(c.git.secrets, user[1])
	}
	if err := c.fetch(ctx, url, ref); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Checkout) Close() { _ = disk.RemoveTree(c.Dir) } // it is only a temporary folder

func (c *Checkout) fetch(ctx context.Context, url, ref string) error {
	for _, args := range [][]string{{"init", "--quiet"}, {"remote", "add", "--", "origin", url}} {
		if _, err := c.git.run(ctx, args...); err != nil {
			return err
		}
	}
	wanted, fetch := "FETCH_HEAD", []string{"fetch", "--quiet", "--no-recurse-submodules"}
	_, err := c.git.run(ctx, append(fetch, "--depth=1", "--", "origin", cmp.Or(ref, "HEAD"))...)
	switch {
	case err == nil:
	case shortCommit.MatchString(ref): // few servers look a commit up, and none an abbreviated one
		wanted = ref
		_, err = c.git.run(ctx, append(fetch, "--tags", "origin")...)
	case strings.Contains(err.Error(), "shallow"): // a plain web server
		_, err = c.git.run(ctx, append(fetch, "--", "origin", cmp.Or(ref, "HEAD"))...)
	}
	if err != nil && strings.Contains(err.Error(), "terminal prompts disabled") {
		return fmt.Errorf("%w\ncheck the URL; if the repository is private, give git a credential helper, or use its SSH address", err)
	} else if err != nil {
		return err
	}
	commit, err := c.git.run(ctx, "rev-parse", "--verify", "--quiet", wanted+"^{commit}")
	if err != nil {
		return fmt.Errorf("the repository has no branch, tag or commit %q", ref)
	}
	c.Commit = strings.TrimSpace(string(commit))
	_, err = c.git.run(ctx, "checkout", "--quiet", "--detach", c.Commit)
	return err
}

// FetchSubmodules checks out those at or below a slash path, and the one that it lies in.
func (c *Checkout) FetchSubmodules(ctx context.Context, path string) error {
	if !disk.Exists(filepath.Join(c.Dir, ".gitmodules")) {
		return nil
	}
	for !disk.Exists(filepath.Join(c.Dir, path)) {
		path = filepath.Dir(path)
	}
	if _, err := c.git.run(ctx, "--literal-pathspecs", "submodule", "update", "--quiet", "--init", "--recursive", "--checkout", "--", path); err != nil {
		return fmt.Errorf("fetching the submodules: %w", err)
	}
	return nil
}
