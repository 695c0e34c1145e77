package manifest

import (
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// eventPunctuation may be part of an event's name.
const eventPunctuation = "-.:"

func (r *reader) events(node *jsondoc.Node, defaults Event) (events []Event) {
	seen := map[string]int{}
	for _, item := range r.list(node, `a list of events, such as ["pre_tool_call"]`) {
		if event := r.event(item, defaults); r.firstUse(seen, event.Name, item) {
			events = append(events, event)
		}
	}
	return events
}

func (r *reader) event(node *jsondoc.Node, event Event) Event {
	if _, bare := node.Value.(string); bare {
		event.Name = r.handlerName(node, eventPunctuation)
		return event
	}
	fields := r.object(node, `an event's name, or an object with "name"`)
	defer fields.close()
	event.Name = r.handlerName(fields.required("name", "pre_tool_call"), eventPunctuation)
	event.Priority = r.priority(fields.field("priority"), event.Priority)
	event.Timeout = r.timeout(fields.field("timeout"), event.Timeout)
	event.Guard = r.flag(fields.field("guard"), false)
	onFailure := fields.field("on_failure")
	event.SkipOnFailure = r.skips(onFailure, event.SkipOnFailure && !event.Guard)
	if event.Guard && event.SkipOnFailure {
		r.mismatch(onFailure, `"fail", because a guard cannot be skipped`)
	}
	for _, item := range r.nonEmptyList(fields.field("tools"), `a list of globs, such as ["fs/*"]; leave it out for all tools`) {
		event.Tools = append(event.Tools, r.textThat(item, `a glob over "tool" or "plugin/tool", with *, ? and [a-z]`, isToolGlob))
	}
	return event
}

// isToolGlob also refuses globs that no name can match, which would leave a
// guard with nothing to guard.
func isToolGlob(glob string) bool {
	_, err := path.Match(glob, "")
	parts := strings.Split(glob, "/")
	return err == nil && len(parts) <= 2 && !slices.Contains(parts, "") && !strings.ContainsAny(glob, "{},|! ")
}

func (r *reader) skips(onFailure *jsondoc.Node, fallback bool) bool {
	if policy := r.either(onFailure, "fail", "skip"); policy != "" {
		return policy == "skip"
	}
	return fallback
}

// handlerName reads the name of a tool or an event, which is also that of its
// function in the plugin.
func (r *reader) handlerName(node *jsondoc.Node, punctuation string) string {
	name := r.name(node, punctuation)
	if name == "on_load" || name == "on_reload" || name == "on_unload" {
		r.report(node.Fault("%q is a lifecycle handler, which runs without being listed; remove it", name))
	}
	return name
}
