// Package frontmatter splits a Markdown file into the YAML at its top, and the rest.
package frontmatter

import (
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/internal/jsondoc"
)

var (
	fenced   = regexp.MustCompile(`(?s)\A(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*\n(.*)\z`)
	entry    = regexp.MustCompile(`(?m)^([\w-]+): +([^\s"'|>#].*(?:\n[ \t]+\S.*)*)`)
	yamlLine = regexp.MustCompile(`line (\d+): (.*)`)
)

// Parse decodes the front matter of source into fields, and returns the body.
// The lines in a yaml.Node are those of the file.
func Parse(source []byte, fields any) (body string, fault *jsondoc.Fault) {
	text, fault := jsondoc.Text(source)
	if fault != nil {
		return "", fault
	}
	parts := fenced.FindStringSubmatch(string(text))
	if parts == nil {
		return "", &jsondoc.Fault{Line: 1, Message: `want front matter first: a line "---", then "name: ..." and "description: ...", then "---" again`}
	}
	head := parts[1]
	if !isYAML(head) {
		head = strings.ReplaceAll(head, "\u00a0", " ") // as pasted from a web page
		head = entry.ReplaceAllStringFunc(head, quoteProse)
	}
	if err := yaml.Unmarshal([]byte(head), fields); err != nil {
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
