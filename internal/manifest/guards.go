package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
)

// HasGuard reports whether m, which may be nil, has a hook that is a guard.
func (m *Manifest) HasGuard() bool {
	return m != nil && slices.ContainsFunc(m.Events, func(event Event) bool { return event.Guard })
}

// Guards is what can be made out of a manifest.json that [Read] refuses.
type Guards struct {
	// Manifest has a name, Enabled, and the guards that the file mentions. One
	// that is itself miswritten covers every call.
	*Manifest
	// Meant is the name in the file, or "".
	Meant string
}

// ReadGuards returns the guards of the plugin in dir, which goes by the given
// name while its manifest is broken. It returns nil if there are none.
func ReadGuards(dir, name string) *Guards {
	source, _ := readFile(os.OpenFile, filepath.Join(dir, FileName))
	source = source[:min(len(source), MaxFileSize)]
	m := &Guards{Manifest: &Manifest{Name: name, Enabled: true}}
	if root, _ := jsondoc.Parse(source); root != nil {
		m.Enabled = root.Find("enabled") == nil || root.Find("enabled").Value != false
	}
	text, fault := jsondoc.Text(source)
	if fault != nil {
		text = source
	}

	// The whole may not parse, so each stretch between two braces is read by itself.
	stretches := regexp.MustCompile(`([{}]?)([^{}]*)`).FindAllStringSubmatch(withoutComments(string(text)), -1)
	depth := 0
	for _, stretch := range stretches {
		if depth += strings.Count(stretch[1], "{") - strings.Count(stretch[1], "}"); depth == 1 {
			m.Meant = cmp.Or(m.Meant, nameIn(stretch[2]))
		}
	}
	for _, stretch := range stretches {
		if mentionsGuard(stretch[2]) {
			for _, guard := range guardsIn(stretch[2], m.Meant) {
				m.add(guard)
			}
		}
	}
	if m.Events == nil {
		return nil
	}
	return m
}

// add keeps one hook for each event.
func (m *Guards) add(guard Event) {
	if at := slices.IndexFunc(m.Events, func(e Event) bool { return e.Name == guard.Name }); at >= 0 {
		m.Events[at].Tools, m.Events[at].Kinds = nil, Kinds()
	} else {
		m.Events = append(m.Events, guard)
	}
}

func withoutComments(text string) string {
	stringOrComment := regexp.MustCompile(`("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|//.*|/\*(?s:.*?)\*/`)
	return strings.TrimSpace(stringOrComment.ReplaceAllString(text, "$1"))
}

// mentionsGuard also takes a misspelt key, other quotes, and a lost colon.
func mentionsGuard(members string) bool {
	member := regexp.MustCompile(`(?i)(g\w+)(?:["'“”]\s*[:=]?\s*["'“”]?(\w+)|\s*[:=]\s*(true))`)
	return slices.ContainsFunc(member.FindAllStringSubmatch(members, -1), func(match []string) bool {
		key, value := strings.ToLower(match[1]), strings.ToLower(cmp.Or(match[2], match[3]))
		_, near := suggest.Nearest(key, []string{"guard"}, 2)
		return key == "guard" && value != "false" || near && value == "true"
	})
}

func nameIn(members string) string {
	if match := regexp.MustCompile(`\bname\W*?["'“]([\w.:-]+)["'”]`).FindStringSubmatch(members); match != nil {
		return match[1]
	}
	return ""
}

// guardsIn reads the members of an object that mentions a guard.
func guardsIn(members, plugin string) []Event {
	r := newReader("", "", FileName)
	if node := r.parse([]byte("{" + members + "}")); node != nil {
		if event := r.event(node, Event{}); len(r.problems) == 0 && event.Guard {
			return []Event{event}
		}
	}
	guards := []Event{{Name: "pre_tool_call", Guard: true, Kinds: Kinds()}}
	if name := nameIn(members); name != "" && name != plugin {
		guards = append(guards, Event{Name: name, Guard: true, Kinds: Kinds()})
	}
	return guards
}
