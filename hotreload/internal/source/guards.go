package source

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/manifest"
)

// Guards is what can still be read of a manifest.json that cannot be loaded.
type Guards struct {
	// Manifest has a name, Enabled, and the guards that the file mentions. One
	// that is itself miswritten covers every call.
	*manifest.Manifest
	// DeclaredName is the name in the file, or "".
	DeclaredName string
}

// ReadGuards returns the guards of the plugin in dir, which goes by the given
// name while its manifest is broken. It returns nil if there are none.
func ReadGuards(dir, name string) *Guards {
	source, _ := jsondoc.ReadFile(filepath.Join(dir, manifest.FileName))
	source = source[:min(len(source), manifest.MaxFileSize)]
	m := &Guards{Manifest: &manifest.Manifest{Name: name, Enabled: true}}
	if root, _ := jsondoc.Parse(source); root != nil {
		m.Enabled = root.Find("enabled") == nil || root.Find("enabled").Value != false
	}
	text, fault := jsondoc.Text(source)
	if fault != nil {
		text = source
	}

	// The whole may not parse, so each segment between two braces is read by itself.
	segments := regexp.MustCompile(`([{}]?)([^{}]*)`).FindAllStringSubmatch(withoutComments(string(text)), -1)
	depth := 0
	for _, segment := range segments {
		if depth += strings.Count(segment[1], "{") - strings.Count(segment[1], "}"); depth == 1 {
			m.DeclaredName = cmp.Or(m.DeclaredName, nameIn(segment[2]))
		}
	}
	for _, segment := range segments {
		if mentionsGuard(segment[2]) {
			for _, guard := range guardsIn(segment[2], m.DeclaredName) {
				m.add(guard)
			}
		}
	}
	if m.Events == nil {
		return nil
	}
	return m
}

// GuardAll returns the guards of a plugin that is known to have some, while its manifest is not to be had.
func GuardAll(name string) *Guards {
	return &Guards{Manifest: &manifest.Manifest{Name: name, Enabled: true, Events: guardsIn("", name)}}
}

// add keeps one hook for each event.
func (g *Guards) add(guard manifest.Event) {
	if at := slices.IndexFunc(g.Events, func(e manifest.Event) bool { return e.Name == guard.Name }); at >= 0 {
		g.Events[at].Tools, g.Events[at].Kinds = nil, hostevent.CallKinds()
	} else {
		g.Events = append(g.Events, guard)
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
func guardsIn(members, plugin string) []manifest.Event {
	m, err := manifest.Parse([]byte(`{"name": "p", "version": "1", "events": [{` + members + `}]}`))
	if err == nil && m.HasGuard() {
		return m.Events
	}
	guards := []manifest.Event{{Name: hostevent.PreToolCall, Guard: true, Kinds: hostevent.CallKinds()}}
	if name := nameIn(members); name != "" && name != plugin {
		guards = append(guards, manifest.Event{Name: name, Guard: true, Kinds: hostevent.CallKinds()})
	}
	return guards
}
