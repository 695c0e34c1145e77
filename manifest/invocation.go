package manifest

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
)

// A skill that its author keeps from models often deploys or deletes something.
// So where that wish is unclear, it counts as made, with a warning.

const noModelsKey = "disable-model-invocation"

// onlyForPeople reports whether the front matter keeps the skill from models.
func (r *reader) onlyForPeople(file skillFile) (only bool) {
	var metadata map[string]yaml.Node
	_ = file.Metadata.Decode(&metadata) // any other shape has no such key
	for _, fields := range []map[string]yaml.Node{file.Others, metadata} {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if _, near := suggest.Nearest(strings.TrimSpace(key), []string{noModelsKey}, 2); !near {
				continue
			}
			at := jsondoc.Fault{Line: fields[key].Line, Field: key}
			if key != noModelsKey {
				r.warn(at.Saying("is read as %q, which other programs want", noModelsKey))
			}
			value, isClear := truth(fields[key])
			if !isClear {
				r.warn(at.Saying("want true or false; until then no model is offered the skill"))
			}
			only = only || value || !isClear
		}
	}
	if strings.HasSuffix(scalar(file.Description), noModelsKey+": true") {
		r.warn(jsondoc.Fault{Line: file.Description.Line, Field: "description", Message: `ends in "` + noModelsKey + `: true", which is read as that key; remove the spaces before it`})
		return true
	}
	return only
}

// codexForbidsModels reads the file beside a SKILL.md in which Codex has that wish.
func (r *reader) codexForbidsModels(dir string) bool {
	name := path.Join(dir, "agents/openai.yaml")
	if !r.has(name) {
		return false
	}
	var file struct {
		Policy struct {
			Allow yaml.Node `yaml:"allow_implicit_invocation"`
		}
	}
	from := r.partReader(name)
	source, ok := from.readInside(name)
	text, _ := jsondoc.Text(source)
	if ok && text != nil && !strings.Contains(string(text), "allow_implicit_invocation") {
		return false
	}
	_ = yaml.Unmarshal(text, &file) // a value that was not read is not clear
	allowed, isClear := truth(file.Policy.Allow)
	if !isClear {
		r.manifest.Warnings.add(from.manifest.file, jsondoc.Fault{
			Line: file.Policy.Allow.Line, Field: "policy.allow_implicit_invocation", Message: "cannot be read as true or false; until then no model is offered the skill",
		})
	}
	return !allowed
}

// truth reads a truth value as people write it, in quotes or not.
func truth(node yaml.Node) (value, isClear bool) {
	word := strings.ToLower(scalar(node))
	value = slices.Contains([]string{"true", "yes", "y", "on", "1"}, word)
	return value, value || slices.Contains([]string{"false", "no", "n", "off", "0"}, word)
}

// warnOfRestrictions names the keys with which an author holds a model back in other programs.
func (r *reader) warnOfRestrictions(file skillFile) {
	for _, key := range []string{"disallowed-tools", "hooks"} {
		if node, ok := file.Others[key]; ok {
			r.leaveOut(jsondoc.Fault{Line: node.Line, Field: key, Message: "has no effect here, and blocks no tool call; use a guard for what the skill must not do"})
		}
	}
}
