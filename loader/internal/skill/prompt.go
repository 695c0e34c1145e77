package skill

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// A prompt is a skill or a command that a person picks, and gives arguments to.
type prompt struct {
	manifest.Part
	placeholder *regexp.Regexp
	variable    func(written string) string
	first       int // the N of the $N that is the first word
}

var (
	// plainPlaceholder stands for all that a person has typed after the prompt's name, or for one word of it.
	plainPlaceholder = regexp.MustCompile(`\$ARGUMENTS(?:\[\d+\])?`)
	// countsFromZero finds the author who follows Claude Code's present rule. Most still write $1 for the first word.
	countsFromZero = regexp.MustCompile(`(?:^|[^\\])\$(?:0(?:$|[^\w.,]|[.,](?:\D|$))|ARGUMENTS\[)`)
	fencedCode     = regexp.MustCompile("(?ms)^\\s*```.*?^\\s*```")
	word           = regexp.MustCompile(`"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`)
)

func newPrompt(plugin Plugin, part manifest.Part) prompt {
	p := prompt{Part: part, placeholder: plainPlaceholder}
	if !part.InClaudePlugin {
		return p
	}
	folder := part.Path
	if path.Ext(folder) == ".md" {
		folder = path.Dir(folder)
	}
	p.placeholder, p.variable = claudePlaceholder(part.Arguments), plugin.variables(folder)
	prose := fencedCode.ReplaceAllString(part.Instructions, "") // a script's own $0 says nothing
	if !strings.Contains(prose, "$1") {
		prose = part.Instructions
	}
	if part.Arguments == nil && !countsFromZero.MatchString(prose) {
		p.first = 1
	}
	return p
}

// claudePlaceholder also matches a variable, a number or one of the names, and a backslash that escapes
// these. It takes in the rest of a price such as $1.50, which then stays.
func claudePlaceholder(names []string) *regexp.Regexp {
	forms := []string{plainPlaceholder.String(), `\$\d+(?:[.,]\d+|\w*)`}
	for _, name := range names {
		forms = append(forms, `\$`+regexp.QuoteMeta(name)+`\b`)
	}
	placeholder := regexp.MustCompile(variable.String() + `|\\?(?:` + strings.Join(forms, "|") + `)`)
	placeholder.Longest()
	return placeholder
}

func (p prompt) serve(_ context.Context, _ wire.Call, in json.RawMessage) (json.RawMessage, error) {
	var given struct{ Arguments map[string]string }
	if len(in) > 0 && json.Unmarshal(in, &given) != nil {
		return nil, wire.Errorf(wire.Invalid, `a prompt takes an object whose "arguments" are strings`)
	}
	typed, words := p.read(given.Arguments)
	added, used := 0, false
	text := p.placeholder.ReplaceAllStringFunc(p.Instructions, func(written string) string {
		value, isArgument := p.value(written, typed, words)
		if used, added = used || isArgument, added+len(value)-len(written); added > jsondoc.MaxSize {
			return ""
		}
		return value
	})
	if added > jsondoc.MaxSize {
		return nil, wire.Errorf(wire.Invalid, "the arguments would add more than the limit of 1 MiB to the prompt")
	}
	if strings.TrimSpace(typed) != "" && !used {
		text += "\n\nARGUMENTS: " + typed
	}
	message := map[string]any{"role": "user", "content": map[string]string{"type": "text", "text": text}}
	return jsondoc.Encode(map[string]any{"messages": []any{message}}), nil
}

// read returns the arguments as one text, and one by one. They may be given by their names, or all as "arguments".
func (p prompt) read(given map[string]string) (typed string, words []string) {
	typed = given["arguments"]
	for _, match := range word.FindAllStringSubmatch(typed, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	for i, name := range p.Arguments {
		if i == len(words) {
			words = append(words, "")
		}
		words[i] = cmp.Or(given[name], words[i])
	}
	return cmp.Or(typed, strings.TrimSpace(strings.Join(words, " "))), words
}

// value returns what stands for a placeholder, and whether that is an argument.
func (p prompt) value(written, typed string, words []string) (string, bool) {
	plain, escaped := strings.CutPrefix(written, `\`)
	name := plain[1:]
	number, notNumber := strconv.Atoi(name)
	index := slices.Index(p.Arguments, name)
	switch {
	case name[0] == '{':
		return p.variable(written), false
	case escaped:
		return plain, false
	case name == "ARGUMENTS":
		return typed, true
	case strings.HasPrefix(name, "ARGUMENTS["):
		if index, err := strconv.Atoi(strings.Trim(name, "ARGUMENTS[]")); err == nil && index < len(words) {
			return words[index], true
		}
		return "", true
	case index >= 0:
		return words[index], true
	case notNumber == nil && number >= p.first && number-p.first < len(words):
		return words[number-p.first], true
	}
	return written, false
}
