package folders

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// A repository is a folder of the host's working folder, under git.
type repository struct {
	t   *testing.T
	h   *rig.Host
	dir string
}

func newRepository(t *testing.T, h *rig.Host, dir string) repository {
	rig.Need(t, "git")
	h.Env = append(h.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always")
	r := repository{t, h, dir}
	must(t, os.MkdirAll(h.Path(dir), 0o755))
	r.git("init", "--initial-branch=main")
	return r
}

func (r repository) url() string { return "file://" + r.h.Path(r.dir) }

func (r repository) git(args ...string) string {
	r.t.Helper()
	output := r.h.Exec("git", append([]string{"-C", r.dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	rig.Equal(r.t, "git's exit status, after "+output.Stderr, output.Exit, 0)
	return strings.TrimSpace(output.Stdout)
}

// commit writes files below a folder. A text that starts with "-> " makes a link.
func (r repository) commit(folder string, files map[string]string) (commit string) {
	r.t.Helper()
	for name, text := range files {
		path := filepath.Join(r.dir, folder, name)
		r.h.Write(path, text)
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			r.h.Remove(path)
			must(r.t, os.Symlink(target, r.h.Path(path)))
		}
	}
	r.git("add", "--all")
	r.git("commit", "--message=a change")
	return r.git("rev-parse", "HEAD")
}

func skill(name string) string {
	return "---\r\nname: " + name + "\r\ndescription: Helps.\r\n---\r\nname: not this one\r\n"
}

func entries(t *testing.T, dir string) (names []string) {
	found, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range found {
		names = append(names, entry.Name())
	}
	return names
}

func TestAPluginFollowsItsRepository(t *testing.T) {
	t.Parallel()
	h := rig.Start(t)
	repo, probe := newRepository(t, h, "repo"), rig.Plugin{Name: "probe", Config: `{"from": "author"}`}
	repo.commit("tools/probe", map[string]string{"old.txt": "goes"})
	first := repo.commit("tools/probe", h.Files(probe))
	rig.Contains(t, h.CLI("add", repo.url(), "--name", "mine"), "added mine 1.0.0 "+first[:12], "hooks    nothing")
	rig.Contains(t, h.Read("plugins/mine/plughost-source.json"), repo.url(), first, `"tools/probe"`)
	h.Serving("mine", "1.0.0")
	h.Write("plugins/mine/config.json", `{"from": "user"}`)
	h.Write("plugins/mine/notes/own.txt", "mine")
	h.Until("the user's edits serve", func() bool { return h.Info("mine").Config["from"] == "user" && len(h.Status("mine").History) > 0 })
	pid := h.Settle("mine").PID

	elsewhere := repo.commit(".", map[string]string{"README": "about all"})
	rig.Contains(t, h.CLI("update", "mine"), "nothing new")
	rig.Contains(t, h.Read("plugins/mine/plughost-source.json"), elsewhere)
	rig.Equal(t, "the process after a commit elsewhere", h.Settle("mine").PID, pid)

	next := probe.At("2.0.0").Noting("pre_tool_call", "bank/*")
	next.Manifest["env"] = M{"KEY": "${env:HOME}"}
	h.Remove("repo/tools/probe/old.txt")
	repo.commit("tools/probe", h.Files(next))
	rig.Contains(t, h.CLI("update", "mine", "--dry-run"), "would update mine from 1.0.0", "now hooks", "pre_tool_call of bank/*", "now reaches", "the variable HOME")
	rig.Equal(t, "a file after a dry run", h.Read("plugins/mine/old.txt"), "goes")

	traffic := h.Traffic(1, "mine/info", nil)
	rig.Contains(t, h.CLI("update", "mine"), "updated mine from 1.0.0", "mine 2.0.0 is active")
	traffic.Stop()
	info := h.Info("mine")
	rig.Equal(t, "code and config", []any{info.Version, info.Config["from"]}, []any{"2.0.0", "user"})
	rig.Equal(t, "the user's file, and the dropped one", h.Read("plugins/mine/notes/own.txt")+h.Read("plugins/mine/old.txt"), "mine")
	h.Settle("mine")
	rig.Equal(t, "the starts of the new version", len(h.Notes("2.0.0 on_load")), 1)
	rig.Equal(t, "the plugin directory", entries(t, h.Path("plugins")), []string{"mine"})

	repo.commit("tools/probe", h.Files(next.At("3.0.0").With("raise RuntimeError('no good')")))
	rig.Contains(t, h.CLIFails("update", "mine"), "refused the new version", "no good", "mine 2.0.0 is active")
	rig.Contains(t, h.CLI("update", "mine", "--ref", first[:8]), "no longer hooks", "mine 1.0.0 is active")
	rig.Contains(t, h.CLI("update", "mine"), "nothing new")
}

func TestAnUpdateOverwritesNoEdit(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	repo := newRepository(t, h, "helper.git")
	repo.commit(".", map[string]string{"SKILL.md": skill("helper"), "a.md": "1", "b.md": "1", "shape/c.md": "1", "d": "1"})
	h.CLI("add", "helper.git")
	h.Remove("helper.git/shape")
	h.Remove("helper.git/d")
	repo.commit(".", map[string]string{"a.md": "2", "new.md": "theirs", "shape": "a file now", "d/e.md": "a folder now"})
	h.Write("plugins/helper/a.md", "edited")
	h.Write("plugins/helper/new.md", "mine")
	h.Remove("plugins/helper/b.md")
	rig.Contains(t, h.CLIFails("update", "helper"), "local edits:\n  a.md\n  b.md\n  new.md\n  undo")
	rig.Equal(t, "the edit", h.Read("plugins/helper/a.md"), "edited")

	// As a kill leaves it, on a file system that cannot swap two folders.
	must(t, os.Rename(h.Path("plugins/helper"), h.Path("plugins/.plughost-old-helper")))
	h.Write("plugins/.plughost-new/half.md", "")
	rig.Contains(t, h.CLI("update", "helper", "--force"), "--force passes over a.md, b.md, new.md")
	left := entries(t, h.Path("plugins"))
	rig.Equal(t, "the plugin directory", left[1:], []string{"helper"})
	rig.Equal(t, "the copies", h.Read("plugins/"+left[0]+"/a.md")+h.Read("plugins/"+left[0]+"/new.md"), "editedmine")
	rig.Equal(t, "the files", entries(t, h.Path("plugins/helper")), []string{"SKILL.md", "a.md", "b.md", "d", "new.md", "plughost-source.json", "shape"})
	rig.Equal(t, "their texts", h.Read("plugins/helper/a.md")+h.Read("plugins/helper/shape")+h.Read("plugins/helper/d/e.md"), "2a file nowa folder now")
}

func TestAddingFromARepositoryOfSeveral(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	library, repo := newRepository(t, h, "library"), newRepository(t, h, "repo")
	library.commit(".", map[string]string{"lib.md": "from the library"})
	repo.git("submodule", "add", "../library", "skill/library")
	repo.commit(".", map[string]string{
		"shared/style.md": "shared", "skill/SKILL.md": skill("skill"), "skill/shared": "-> ../shared", "skill/same.md": "-> SKILL.md",
		"skill/large.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 9\n",
		"kit/plugin.json": `{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "kit"}`,
		"leaky/SKILL.md":  skill("leaky"), "leaky/key": "-> ../../outside",
		"remote/.mcp.json": `{"api": {"type": "http", "url": "https://example.com/mcp", "headers": {"Key": "${NOT_SET}"}}}`,
		"needy/manifest.json": `{"name": "needy", "version": "1", "command": ["true"], "dependencies": ["storage"], "permissions": {"read": ["/srv"]},
			"config_schema": {"required": ["api_key"]}}`,
	})
	repo.git("tag", "--annotate", "--message=one", "v1")
	h.Write("second/other/SKILL.md", skill("taken"))
	h.Set("plugins.directories", []string{"plugins", "second"})

	for want, args := range map[string][]string{
		"5 plugins there; choose one with --path:\n  kit\n  leaky\n  needy\n  remote\n  skill": {},
		`no folder "nope"`:                  {"--path", "nope"},
		"not inside the repository":         {"--path", "../library"},
		`"leaky/key" leads out`:             {"--path", "leaky"},
		"couldn't find remote ref v9":       {"--ref", "v9"},
		"is not the name of a branch":       {"--ref=--upload-pack=true"},
		`cannot be named "Kit"`:             {"--path", "kit", "--name", "Kit"},
		`found the name "../up"`:            {"--path", "kit", "--name", "../up"},
		`second/other is named "taken"`:     {"--path", "kit", "--name", "taken"},
		"arguments are for a package":       {"--path", "kit", "--", "x"},
		"are for a server from npm or PyPI": {"--path", "kit", "--with", "x"},
	} {
		rig.Contains(t, h.CLIFails(append([]string{"add", repo.url()}, args...)...), want)
	}
	rig.Equal(t, "what the failures left", entries(t, h.Path("plugins")), nil)

	rig.Contains(t, h.CLI("add", repo.url(), "--path", "skill/", "--ref", "v1", "--name", "aid"), "it has no code to run", "skill/large.bin is only a pointer")
	rig.Equal(t, "the renamed skill", h.Read("plugins/aid/same.md"), strings.Replace(skill("skill"), "skill", `"aid"`, 1))
	rig.Equal(t, "what came from elsewhere", h.Read("plugins/aid/shared/style.md")+h.Read("plugins/aid/library/lib.md"), "sharedfrom the library")
	rig.Contains(t, h.CLIFails("add", repo.url(), "--path", "kit", "--name", "aid"), "exists already", "plughost update aid")
	h.CLI("add", repo.url(), "--path", "kit", "--name", "box")
	rig.Contains(t, h.CLI("check", "plugins"), "aid", "box")
	rig.Contains(t, h.CLI("add", repo.url(), "--path", "needy"), "/srv, to read", "api_key", "the plugin storage")
	rig.Contains(t, h.CLI("add", repo.url(), "--path", "remote", "--name", "far"), "added far", "the server at example.com", "needs    .mcp.json", "NOT_SET is not set")
}

func TestALoginInAURLIsUsedAndForgotten(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	repo := newRepository(t, h, "repo")
	repo.commit(".", map[string]string{"SKILL.md": skill("private")})
	repo.git("update-server-info")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(h.Path("repo/.git"))).ServeHTTP(w, r)
	}))
	defer server.Close()
	h.IsolateInstallers()
	url := strings.Replace(server.URL, "://", "://me:"+secret+"@", 1)
	shown := h.CLIFails("add", url+"/missing") + h.CLI("add", url) + h.CLIFails("update", "private") + h.Read("plugins/private/plughost-source.json")
	rig.Contains(t, shown, "the login in its URL is not recorded", "if the repository is private", `"source": "`+server.URL+`"`)
	rig.Equal(t, "the password is shown", strings.Contains(shown, secret), false)
}

func TestABundleIsAddedAndUpdated(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	for file, version := range map[string]string{"one.mcpb": "1.0.0", "two.mcpb": "2.0.0"} {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		for name, text := range map[string]string{"server.py": serverCode(t), "manifest.json": encode(M{
			"manifest_version": "0.2", "name": "notes", "version": version,
			"server":      M{"type": "python", "entry_point": "server.py", "mcp_config": M{"command": "python3", "args": []string{"${__dirname}/server.py"}, "env": M{"KEY": "${user_config.key}"}}},
			"user_config": M{"key": M{"type": "string", "title": "Key", "required": true}},
		})} {
			entry, _ := archive.Create(name)
			entry.Write([]byte(text))
		}
		must(t, archive.Close())
		h.Write(file, content.String())
	}
	rig.Contains(t, h.CLI("add", "one.mcpb"), "added notes 1.0.0", "needs    config.json: key")
	rig.Equal(t, "what git ignores", h.Read("plugins/notes/.gitignore"), "/config.json\n")
	h.Write("plugins/notes/config.json", `{"key": "mine"}`)
	h.Start()
	rig.Contains(t, h.CLI("update", "notes"), "nothing new")
	rig.Contains(t, h.CLI("update", "notes", "--to", "two.mcpb"), "notes 2.0.0 is active")
	rig.Equal(t, "the config", ask(h, "notes/about", nil).Env["KEY"], "mine")
}
