package manifest

import (
	"bytes"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/jsondoc"
)

// skillFile is the front matter of a SKILL.md.
type skillFile struct {
	Name, Description, Version, Metadata yaml.Node
	WhenToUse                            yaml.Node            `yaml:"when_to_use"`
	ArgumentHint                         yaml.Node            `yaml:"argument-hint"`
	Others                               map[string]yaml.Node `yaml:",inline"`
}

// flatText reads a value that may have been written as [name], which YAML takes for a list.
func flatText(node yaml.Node) string {
	words := []string{scalar(node)}
	for _, item := range node.Content {
		words = append(words, flatText(*item))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// scalar returns a value as it was written, so that 1.10 stays "1.10".
func scalar(node yaml.Node) string {
	var text string
	_ = node.Decode(&text) // a list or a mapping is no text
	return strings.TrimSpace(text)
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*\n(.*)\z`)
	yamlEntry   = regexp.MustCompile(`(?m)^([\w-]+): +([^\s|>#].*(?:\n[ \t]+\S.*)*)`)
	yamlLine    = regexp.MustCompile(`line (\d+): (.*)`)
)

// parse decodes the front matter of source into f, and returns the body. The lines
// in a yaml.Node are those of the file.
func (f *skillFile) parse(source []byte) (body string, fault *jsondoc.Fault) {
	text, fault := jsondoc.Text(source)
	if fault != nil {
		return "", fault
	}
	parts := frontMatter.FindStringSubmatch(string(text))
	if parts == nil {
		return "", &jsondoc.Fault{Line: 1, Message: `want front matter first: a line "---", then "name: ..." and "description: ...", then "---" again`}
	}
	head := parts[1]
	if !isYAML(head) {
		head = strings.ReplaceAll(head, "\u00a0", " ") // as pasted from a web page
		head = yamlEntry.ReplaceAllStringFunc(head, quoteProse)
	}
	if err := yaml.Unmarshal([]byte(head), f); err != nil {
		fault = &jsondoc.Fault{Message: err.Error()}
		if found := yamlLine.FindStringSubmatch(fault.Message); found != nil {
			fault.Line, _ = strconv.Atoi(found[1])
			fault.Message = found[2]
		}
		if strings.HasPrefix(fault.Message, "cannot unmarshal") {
			fault.Message = `want lines such as "description: ..."`
		}
		fault.Message = "the front matter cannot be read: " + fault.Message
		return "", fault
	}
	return strings.TrimSpace(parts[2]), nil
}

var (
	looseEntry    = regexp.MustCompile(`(?m)^([\w-]+) *:(.*(?:\n+(?:[ \t].*|- .*))*)`)
	noModelsEntry = regexp.MustCompile(`(?mi)^[ \t]*disable[_-]?model[_-]?invocation *: *(.*)`)
)

// salvage reads a file that parse has refused for a fault, as Claude Code does: it needs
// no front matter, and each entry there that is no YAML is text.
func (f *skillFile) salvage(source []byte, fault *jsondoc.Fault) (body string, _ *jsondoc.Fault) {
	text, _ := jsondoc.Text(source)
	parts := frontMatter.FindStringSubmatch(string(text))
	switch *f = (skillFile{}); {
	case text == nil, parts == nil && noModelsEntry.Match(text): // that key must not be lost with a "---"
		return "", fault
	case len(bytes.TrimSpace(text)) == 0: // as it is for a moment while it is saved
		return "", &jsondoc.Fault{Message: "the file is empty; write its instructions, or remove it"}
	case parts == nil:
		return strings.TrimSpace(string(text)), nil
	}
	fields := map[string]yaml.Node{}
	for _, entry := range looseEntry.FindAllStringSubmatch(parts[1], -1) {
		var read map[string]yaml.Node
		if yaml.Unmarshal([]byte(entry[0]), &read) != nil {
			read = map[string]yaml.Node{entry[1]: textNode(strings.Join(strings.Fields(entry[2]), " "))}
		}
		maps.Copy(fields, read)
	}
	for _, entry := range noModelsEntry.FindAllStringSubmatch(parts[1], -1) {
		if value, isClear := truth(textNode(strings.Trim(entry[1], `"' `))); value || !isClear {
			fields[noModelsKey] = textNode(entry[1])
		}
	}
	mapping := yaml.Node{Kind: yaml.MappingNode}
	for key, value := range fields {
		value.Line = 0 // it was counted from the entry
		mapping.Content = append(mapping.Content, new(textNode(key)), &value)
	}
	if mapping.Decode(f) != nil {
		return "", fault
	}
	return strings.TrimSpace(parts[2]), nil
}

func textNode(text string) (node yaml.Node) {
	node.SetString(text)
	return node
}

// quoteProse mends a line such as "description: Use when: ...", which is not
// YAML, but is common since other programs take it.
func quoteProse(lines string) string {
	if isYAML(lines) {
		return lines
	}
	key, value, _ := strings.Cut(lines, ":")
	return key + ": '" + strings.ReplaceAll(strings.TrimSpace(value), "'", "''") + "'"
}

func isYAML(text string) bool { return yaml.Unmarshal([]byte(text), new(yaml.Node)) == nil }
