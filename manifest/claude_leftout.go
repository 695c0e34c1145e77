package manifest

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/jsondoc"
)

// shellLine is a command whose output Claude Code puts in its place.
var shellLine = regexp.MustCompile("(?m)(?:^|\\s)!`[^`\n]+`|^\\s*```!")

// nameWhatIsLeftOut finds the parts of a Claude Code plugin that only that program can run.
func (r *reader) nameWhatIsLeftOut(top *jsondoc.Object) {
	r.nameHooks(top.Field("hooks"))
	var kinds []string
	agents, _ := claudecode.MarkdownFiles(filepath.Join(r.dir, "agents"), 1)
	for _, kind := range []struct {
		name, field string
		isThere     bool
	}{
		{"agents", "agents", agents != nil},
		{"LSP servers", "lspServers", r.has(".lsp.json")},
		{"output styles", "outputStyles", r.has("output-styles")},
		{"workflows", "workflows", r.has("workflows")},
		{"monitors", "monitors", r.has("monitors/monitors.json")},
		{"themes", "themes", r.has("themes")},
		{"channels", "channels", false},
		{"settings for Claude Code", "settings", r.has("settings.json")},
		{"dependencies on other plugins", "dependencies", false},
	} {
		if !isEmpty(cmp.Or(top.Field(kind.field), top.Node.Find("experimental", kind.field))) || kind.isThere {
			kinds = append(kinds, kind.name)
		}
	}
	if kinds != nil {
		r.leaveOutOf("", jsondoc.Fault{Message: "these parts are left out, since only Claude Code can use them: " + strings.Join(kinds, ", ")})
	}
	var withShell []string
	for _, part := range r.manifest.Parts {
		if part.Skill != nil && shellLine.MatchString(part.Instructions) {
			withShell = append(withShell, part.Skill.Name)
		}
	}
	if withShell != nil {
		r.leaveOutOf("", jsondoc.Fault{Message: "the !`shell` lines are not run, and stay as text, in: " + jsondoc.Shorten(strings.Join(withShell, ", "))})
	}
	r.nameMisplacedParts(top.Node)
	r.nameMarketplaceParts(top.Node)
}

// nameMisplacedParts finds the files that look like parts, and stand where Claude Code does not look either.
func (r *reader) nameMisplacedParts(top *jsondoc.Node) {
	for _, name := range []string{skillsFolder, claudecode.CommandsFolder, claudecode.ServersFile} {
		misplaced := path.Join(claudecode.Folder, name)
		if r.has(misplaced) && (top == nil || !strings.Contains(string(top.JSON()), misplaced)) {
			r.leaveOutOf(misplaced, jsondoc.Fault{Message: "is not read; move it to the top of the plugin's folder"})
		}
	}
	flat, _ := fs.Glob(os.DirFS(r.dir), skillsFolder+"/*.md")
	deep, _ := fs.Glob(os.DirFS(r.dir), skillsFolder+"/*/*/"+SkillFileName)
	strays := slices.DeleteFunc(append(flat, deep...), func(file string) bool {
		if slices.ContainsFunc(r.manifest.Parts, func(part Part) bool { return strings.HasPrefix(file+"/", part.Path+"/") }) {
			return true
		}
		source, _ := r.partReader(file).readInside(file)
		_, fault := new(skillFile).parse(source)
		return fault != nil // without front matter it is a document
	})
	if len(strays) > 0 {
		r.leaveOutOf("", jsondoc.Fault{Message: "these are not read, since a skill is skills/NAME/" + SkillFileName + ": " + jsondoc.Shorten(strings.Join(strays, ", "))})
	}
}

func isEmpty(node *jsondoc.Node) bool {
	return node == nil || jsondoc.IsContainer(node.Value) && len(node.Children) == 0
}

// nameHooks says which events the hooks are for. Their author may count on them to stop a tool.
func (r *reader) nameHooks(listed *jsondoc.Node) {
	nodes := oneOrMany(listed)
	if r.has(claudecode.HooksFile) {
		nodes = append(slices.Clone(nodes), &jsondoc.Node{Value: claudecode.HooksFile})
	}
	var events []string
	unknown := listed == nil && nodes == nil && r.holdsFiles(path.Dir(claudecode.HooksFile)) // scripts that are set up by hand
	for _, node := range nodes {
		if file, isText := node.Value.(string); isText {
			node = r.partReader(file).readJSON(file, "") // it is not run, so its problems do not count
		}
		if node = cmp.Or(node.Find("hooks"), node); node == nil || !jsondoc.IsObject(node.Value) {
			unknown = true
			continue
		}
		for _, event := range node.Children {
			if jsondoc.IsList(event.Value) && !isEmpty(event) {
				events = append(events, event.Key)
			}
		}
	}
	message := "its hooks are not run"
	if events = sortedSet(events); events != nil {
		message += " (" + jsondoc.Shorten(strings.Join(events, ", ")) + ")"
	}
	if unknown || slices.Contains(events, "PreToolUse") || slices.Contains(events, "PermissionRequest") {
		message += ", so they block no tool call here; use a guard for that"
	} else if events == nil {
		return
	}
	r.leaveOutOf("", jsondoc.Fault{Message: message})
}

// holdsFiles is false for an empty folder, also if a hidden file keeps it in git.
func (r *reader) holdsFiles(folder string) bool {
	found, _ := fs.Glob(os.DirFS(r.dir), folder+"/[^.]*")
	return found != nil
}

// nameMarketplaceParts finds the parts that only the plugin's entry in a marketplace declares.
// That entry is no part of the plugin's version, so a rollback could not restore it.
func (r *reader) nameMarketplaceParts(own *jsondoc.Node) {
	entry, _ := claudecode.EntryFor(r.shownDir)
	var fields []string
	for _, field := range []string{"skills", "commands", "mcpServers", "userConfig", "hooks", "agents", "lspServers", "outputStyles"} {
		if node := entry.Find(field); !isEmpty(node) && own.Find(field) == nil && !inUsualPlaces(node) {
			fields = append(fields, field)
		}
	}
	if fields != nil {
		r.leaveOutOf("", jsondoc.Fault{Message: "what its entry in the marketplace declares is left out: " + strings.Join(fields, ", ")})
	}
}

// inUsualPlaces reports whether a field only lists paths in the places that are read, or named as left out, in any case.
func inUsualPlaces(field *jsondoc.Node) bool {
	return !slices.ContainsFunc(oneOrMany(field), func(node *jsondoc.Node) bool {
		written, _ := node.Value.(string)
		first, _, _ := strings.Cut(path.Clean(written), "/")
		return !slices.Contains([]string{skillsFolder, claudecode.CommandsFolder, claudecode.ServersFile, "agents", "hooks"}, first)
	})
}
