package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest/internal/schema"
)

const (
	skillsFolder = "skills"
	maxSkills    = 1000
	// maxDescription is in characters. Every description goes into every prompt.
	maxDescription = 1024
)

var skillName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// skillParameters is the schema of the arguments of every skill that has a SKILL.md.
var skillParameters = sync.OnceValue(func() *schema.Schema {
	var tool Tool
	_ = tool.SetParameters([]byte(`{"type": "object", "properties": {"file": {"type": "string"}}}`)) // it is valid
	return tool.parameters
})

// singleSkill reads a folder that is one skill, as a plugin of the skill's name.
func (r *reader) singleSkill() {
	m, from := r.manifest, r.partReader(SkillFileName)
	r.commonFields(r.Object(nil, ""))
	part, file := from.skill(".", cmp.Or(r.storedName, filepath.Base(r.shownDir)), m)
	if r.problems = from.problems; len(r.problems) > 0 {
		return
	}
	r.addPart(from, part)
	m.Name, m.Description = part.Skill.Name, from.manifest.Description
	m.Reads, m.Writes = r.context(nil)
	if r.has(claudecode.ServersFile) {
		r.leaveOutOf(claudecode.ServersFile, jsondoc.Fault{Message: "is not read; to run its servers, write {} in " + ClaudePluginFileName})
	}
	var metadata struct{ Version yaml.Node }
	_ = file.Metadata.Decode(&metadata) // any other shape has no version
	for _, version := range []yaml.Node{file.Version, metadata.Version} {
		if text := scalar(version); text != "" {
			r.looseVersion(text, jsondoc.Fault{Line: version.Line, Field: "version"})
		}
	}
}

func (r *reader) skillFolders() {
	if r.has(skillsFolder) {
		r.addSkills(r.skillsIn(skillsFolder))
	}
}

// skillsIn returns the skills in a folder. If that cannot be read, it adds a part that says why.
func (r *reader) skillsIn(folder string) (dirs []string) {
	real, err := r.inside(folder)
	if err == nil {
		_, err = os.Stat(real + "/.") // opening a named pipe would wait for a writer
	}
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(real)
	}
	if err != nil {
		r.failPart(folder, err)
	}
	for _, entry := range entries {
		if dir := path.Join(folder, entry.Name()); entry.Name()[0] != '.' && r.has(path.Join(dir, SkillFileName)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (r *reader) addSkills(dirs []string) {
	if len(dirs) > maxSkills {
		r.failPart(skillsFolder, fmt.Errorf("found %d skills, want at most %d", len(dirs), maxSkills))
		return
	}
	for _, dir := range dirs {
		from := r.partReader(path.Join(dir, SkillFileName))
		part, file := from.skill(dir, path.Base(path.Join(r.manifest.Name, dir)), r.manifest)
		r.addNamedPart(from, part, file.Name.Line)
	}
}

// addNamedPart adds a skill or a command, unless another has its name. A command may have that of a skill for models.
func (r *reader) addNamedPart(from *reader, part Part, line int) {
	for _, other := range r.manifest.Parts {
		if part.Skill != nil && other.Skill != nil && other.Skill.Name == part.Skill.Name && (other.Skill.Kind == part.Skill.Kind || !r.inClaudePlugin) {
			from.Report(jsondoc.Fault{Line: line, Field: "name", Message: other.Path + " has this name too; rename one of the two"})
		}
	}
	r.addPart(from, part)
}

// skill reads the SKILL.md in dir, a folder of plugin that its author calls folderName.
func (r *reader) skill(dir, folderName string, plugin *Manifest) (Part, skillFile) {
	part := Part{Path: dir}
	file, ok := r.readInstructions(path.Join(dir, SkillFileName), &part)
	if !ok {
		return part, file
	}
	part.Skill = &Offer{Kind: "skill", Name: r.skillName(file.Name, folderName), Timeout: plugin.Timeout}
	if r.onlyForPeople(file) || r.codexForbidsModels(dir) {
		part.Skill.Kind = "prompt" // which a person picks in an MCP client
	}
	r.describeSkill(&part, file)
	return part, file
}

// readInstructions gives a part the body of a file, and returns its front matter.
func (r *reader) readInstructions(name string, part *Part) (file skillFile, ok bool) {
	source, ok := r.readInside(name)
	if !ok {
		return file, false
	}
	var fault *jsondoc.Fault
	part.InClaudePlugin = r.inClaudePlugin
	if part.Instructions, fault = file.parse(source); fault != nil && r.inClaudePlugin {
		part.Instructions, fault = file.salvage(source, fault)
	}
	if fault != nil {
		r.Report(*fault)
	}
	return file, fault == nil
}

// describeSkill sets what callers are told of a part's Skill.
func (r *reader) describeSkill(part *Part, file skillFile) {
	if r.inClaudePlugin && scalar(file.Description) == "" {
		file.Description = textNode(cmp.Or(flatText(file.Description), firstParagraph(part.Instructions), part.Skill.Name))
	}
	r.manifest.Description = r.skillDescription(file)
	r.warnOfRestrictions(file)
	spec := map[string]any{"name": part.Skill.Name, "description": r.manifest.Description}
	if part.Skill.Kind == "skill" {
		spec["instructions"], part.Skill.parameters = true, skillParameters()
	} else if arguments := promptArguments(part, file); arguments != nil {
		spec["arguments"] = arguments
	}
	part.Skill.Spec = jsondoc.Encode(spec)
}

// skillName is lenient, as the format asks its readers to be.
func (r *reader) skillName(node yaml.Node, folderName string) string {
	name, at := cmp.Or(scalar(node), folderName), jsondoc.Fault{Line: node.Line, Field: "name"}
	switch {
	case !isName(name, namePunctuation) && !isName(folderName, namePunctuation):
		r.Report(at.Saying(`found %s, want a name of a-z, 0-9 and "-", such as "release-notes"`, jsondoc.Describe(name)))
	case r.inClaudePlugin && !isName(name, namePunctuation): // there it may be a title
		return folderName
	case r.inClaudePlugin:
	case !isName(name, namePunctuation):
		r.warn(at.Saying(`%s is no name of a-z, 0-9 and "-", so the folder's name is used`, jsondoc.Describe(name)))
		return folderName
	case name != folderName || len(name) > 64 || !skillName.MatchString(name):
		r.warn(at.Saying(`other programs want the folder's name here, as 1 to 64 of a-z, 0-9 and "-"`))
	}
	return name
}

func (r *reader) skillDescription(file skillFile) string {
	node := file.Description
	text, at := strings.TrimSpace(scalar(node)+" "+scalar(file.WhenToUse)), jsondoc.Fault{Line: max(node.Line, 1), Field: "description"}
	if node.Style == 0 && node.LineComment != "" {
		r.warn(at.Saying(`ends before its "#", which starts a comment; put the text in quotes, or the comment on a line of its own`))
	}
	if text == "" {
		r.Report(at.Saying("is required, as text that says what the skill does and when to use it"))
	} else if utf8.RuneCountInString(text) > maxDescription {
		r.warn(at.Saying("is cut to the limit of %d characters", maxDescription))
	}
	return fmt.Sprintf("%.*s", maxDescription, text)
}
