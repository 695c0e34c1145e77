package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/jsondoc"
)

// claudeSkills reads skills/ and the folders that the manifest adds, each of which is a skill or holds skills.
func (r *reader) claudeSkills(listed *jsondoc.Node) {
	var folders, dirs []string
	if r.has(skillsFolder) {
		folders = append(folders, skillsFolder)
	}
	for _, node := range oneOrMany(listed) {
		folders = append(folders, strings.TrimSuffix(r.claudePath(node), "/"+SkillFileName))
	}
	if listed == nil && r.has(SkillFileName) {
		folders = append(folders, ".")
	}
	for _, folder := range folders {
		switch {
		case folder == "":
		case folder == SkillFileName:
			dirs = append(dirs, ".")
		case r.has(path.Join(folder, SkillFileName)):
			dirs = append(dirs, folder)
			if folder == skillsFolder {
				dirs = append(dirs, r.skillsIn(folder)...)
			}
		default:
			dirs = append(dirs, r.skillsIn(folder)...)
		}
	}
	r.addSkills(sortedSet(dirs))
}

// commands reads commands/, or what the manifest has in its place: files, folders, or files by their names.
func (r *reader) commands(listed *jsondoc.Node) {
	names := map[string]string{} // by file
	add := func(where, name string) {
		found, err := r.commandFiles(where)
		if err != nil {
			r.failPart(where, err)
		}
		for _, file := range found {
			own := strings.TrimSuffix(cmp.Or(strings.TrimPrefix(file, "."), path.Base(where)), ".md")
			names[path.Join(where, file)] = cmp.Or(name, strings.NewReplacer("/", "-", " ", "-").Replace(own))
		}
	}
	if listed == nil && r.has(claudecode.CommandsFolder) {
		add(claudecode.CommandsFolder, "")
	}
	for _, node := range oneOrMany(listed) {
		if !jsondoc.IsObject(node.Value) {
			if where := r.claudePath(node); where != "" {
				add(where, "")
			}
			continue
		}
		for _, member := range node.Children {
			if where := r.claudePath(cmp.Or(member.Find("source"), member)); where != "" {
				add(where, member.Key)
			}
		}
	}
	if len(names) > maxSkills {
		r.failPart(claudecode.CommandsFolder, fmt.Errorf("found more than %d commands", maxSkills))
		return
	}
	for _, file := range slices.Sorted(maps.Keys(names)) {
		from := r.partReader(file)
		r.addNamedPart(from, from.claudeCommand(file, names[file], r.manifest), 0)
	}
}

// commandFiles returns the commands below a folder, or "." for a file.
func (r *reader) commandFiles(where string) ([]string, error) {
	real, err := r.inside(where)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(real); err == nil && !info.IsDir() {
		return []string{"."}, nil
	}
	found, err := claudecode.MarkdownFiles(real, maxSkills+1)
	return slices.DeleteFunc(found, func(file string) bool { return r.manifest.Ignores(path.Join(where, file)) }), err
}

// claudeCommand reads a command, which is a prompt: a person picks it.
func (r *reader) claudeCommand(file, name string, plugin *Manifest) Part {
	part := Part{Path: file}
	if front, ok := r.readInstructions(file, &part); ok {
		part.Skill = &Offer{Kind: "prompt", Name: name, Timeout: plugin.Timeout}
		r.describeSkill(&part, front)
	}
	return part
}

const maxArguments = 100

var (
	anyArgument  = regexp.MustCompile(`\$ARGUMENTS|\$\d\b`)
	argumentName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,99}$`)
)

// promptArguments returns the arguments of a prompt: those that it names, or else one for all that a person types.
func promptArguments(part *Part, file skillFile) (arguments []map[string]string) {
	named := file.Others["arguments"]
	items := slices.Clone(named.Content)
	for name := range strings.FieldsSeq(strings.ReplaceAll(scalar(named), ",", " ")) {
		items = append(items, new(textNode(name)))
	}
	for _, item := range items {
		var fields struct{ Name, Description string }
		_ = item.Decode(&fields) // or else it is a bare name
		name := cmp.Or(fields.Name, scalar(*item))
		if part.InClaudePlugin && named.Kind != yaml.MappingNode && argumentName.MatchString(name) && !slices.Contains(part.Arguments, name) && len(arguments) < maxArguments {
			part.Arguments = append(part.Arguments, name)
			arguments = append(arguments, map[string]string{"name": name, "description": fields.Description})
		}
	}
	hint := flatText(file.ArgumentHint)
	uses := strings.Contains(part.Instructions, "$ARGUMENTS") || part.InClaudePlugin && anyArgument.MatchString(part.Instructions)
	if arguments == nil && (hint != "" || uses) {
		return []map[string]string{{"name": "arguments", "description": hint}}
	}
	return arguments
}

// firstParagraph is the description of a skill or a command whose author has written none.
func firstParagraph(body string) string {
	paragraph, _, _ := strings.Cut(body, "\n\n")
	return fmt.Sprintf("%.*s", maxDescription, strings.Join(strings.Fields(strings.TrimLeft(paragraph, "# ")), " "))
}
