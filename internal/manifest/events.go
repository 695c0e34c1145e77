package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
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
	event.MaxValues = r.integer(fields.field("max_values"), 1, maxInteger, 0)
	event.Guard = r.flag(fields.field("guard"), false)
	onFailure := fields.field("on_failure")
	event.SkipOnFailure = r.skips(onFailure, event.SkipOnFailure && !event.Guard)
	if event.Guard && event.SkipOnFailure {
		r.mismatch(onFailure, `"fail", because a guard cannot be skipped`)
	}
	for _, item := range r.nonEmptyList(fields.field("tools"), `a list of globs, such as ["fs/*"]; leave it out for all tools`) {
		event.Tools = append(event.Tools, r.textThat(item, `a glob over "tool" or "plugin/tool", with *, ? and [a-z]`, isToolGlob))
	}
	for _, item := range r.nonEmptyList(fields.field("kinds"), `a list such as ["tool", "skill"]; leave it out for tools alone`) {
		event.Kinds = append(event.Kinds, r.textThat(item, `"tool", "skill", "prompt" or "resource"`, isKind))
	}
	r.checkReach(fields, event)
	return event
}

// checkReach refuses a hook that is written so that it would never run.
func (r *reader) checkReach(fields *object, event Event) {
	switch meant := misspeltEvent(event.Name); {
	case event.Guard && meant != "":
		r.report(fields.field("name").Fault("the host has no event %q, so this guard would guard nothing; did you mean %q?", event.Name, meant))
	case event.Guard && event.Tools != nil && slices.Contains(agentEvents(), event.Name):
		r.report(fields.field("tools").Fault("%s is about no tool, so this guard would guard nothing; remove this field", event.Name))
	case event.Kinds != nil && !OnToolPath(event.Name):
		r.report(fields.field("kinds").Fault("only these events have kinds: %s; remove this field", strings.Join(toolEvents(), ", ")))
	}
}

func toolEvents() []string {
	return []string{"pre_tool_call", "on_tool_progress", "post_tool_call", "on_tool_error", "on_tool_done"}
}

func agentEvents() []string {
	return []string{"before_run", "before_build_messages", "pre_model_call", "post_model_call", "after_run"}
}

// OnToolPath reports whether an event is one of a call of a tool, skill, prompt or resource.
func OnToolPath(event string) bool { return slices.Contains(toolEvents(), event) }

// Sees reports whether the hook applies to a call. An empty kind is "tool".
func (e Event) Sees(kind, name string) bool {
	kind = cmp.Or(kind, "tool")
	return (slices.Contains(e.Kinds, kind) || e.Kinds == nil && kind == "tool") && e.Matches(name)
}

// Kinds returns the kinds of call that take the tool path.
func Kinds() []string { return []string{"tool", "skill", "prompt", "resource"} }

func isKind(kind string) bool { return slices.Contains(Kinds(), kind) }

// misspeltEvent returns the event of the host that name is a near miss of, or "".
// A short name must be nearer, since "after_sum" may well be an application's own.
func misspeltEvent(name string) string {
	known := slices.Concat(toolEvents(), agentEvents())
	if slices.Contains(known, name) {
		return ""
	}
	plain := strings.NewReplacer("_", "", "-", "", ".", "", ":", "", "before", "pre", "after", "post", "use", "call")
	sounds := make([]string, len(known))
	for i, event := range known {
		sounds[i] = plain.Replace(event)
	}
	sound := plain.Replace(strings.ToLower(name))
	if nearest, ok := suggest.Nearest(sound, sounds, min(len(sound)/5, 2)); ok {
		return known[slices.Index(sounds, nearest)]
	}
	return ""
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
