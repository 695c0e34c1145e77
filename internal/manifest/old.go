package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/edit"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/wire"
)

// With this file goes the folder internal/edit, and read, in read.go, is renamed to Read.

// Read takes one argument. With two it is replaced by ReadAs.
func Read(dir string, shownDir ...string) (*Manifest, error) {
	if shownDir == nil {
		return read(dir)
	}
	return ReadAs(dir, shownDir[0])
}

// These are replaced by RiskLow, RiskMedium and RiskHigh.
const Low, Medium, High = RiskLow, RiskMedium, RiskHigh

// Marker is replaced by Detect.
func Marker(dir string) string { return Detect(dir) }

// Blank is replaced by jsondoc.Blank.
func Blank(source []byte) bool { return jsondoc.Blank(source) }

// Void is replaced by jsondoc.HasNoValue.
func Void(source []byte) bool { return jsondoc.HasNoValue(source) }

// OnToolPath is replaced by hostevent.OfCall.
func OnToolPath(event string) bool { return hostevent.OfCall(event) }

// Sees is replaced by AppliesTo.
func (e Event) Sees(kind, name string) bool { return e.AppliesTo(kind, name) }

// MaskArgs is replaced by RedactArgs.
func (t *Tool) MaskArgs(args json.RawMessage) json.RawMessage { return t.RedactArgs(args) }

// EnvAsWritten is replaced by the field Env.
func (m *Manifest) EnvAsWritten() []string { return m.Env }

// Shared is replaced by the field config.Shared.
func (m *Manifest) Shared(config *Config) json.RawMessage { return config.Shared }

// CompileParameters is replaced by SetParameters and CheckArgs of a Tool.
func CompileParameters(parameters json.RawMessage) (func(json.RawMessage) error, error) {
	var tool Tool
	return tool.CheckArgs, tool.SetParameters(parameters)
}

// The rest has moved to packages that import this one, so these are copies:
//
//	Edit, ParsePatch, ParseReplacement   the same names in configedit
//	Shown{JSON, Secrecy}, Alone          configedit.Base{Shown, Secrets}, ApplyToSource
//	Configured, Secrecy, SecrecyOf       configedit.Version, Secrets, SecretsOf
//	Secrecy.Conceal                      configedit.Secrets.Redact
//	Example, ReadExamples                examples.Call, examples.Read
//	ExamplesFileName                     examples.FileName
//	Guards{Meant}, ReadGuards            the survey's own Guards{DeclaredName}
//	Manifest.DiscoveredTool              the loader's own function

func hideSecrets(value any, secrets jsondoc.PathSet) (any, []string) {
	return secrets.Replace(value, edit.Placeholder)
}

// An Edit is a change to a config as it is shown.
type Edit struct {
	whole *jsondoc.Node // or
	patch []edit.Operation
}

// ParseReplacement reads a whole config. As an edit it changes what differs from
// the config that is shown, and each "[redacted]" in it keeps a secret.
func ParseReplacement(source []byte) (Edit, error) {
	var problems Problems
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		return Edit{}, errors.New("the new config is empty; to remove every setting, send {}")
	}
	problems.add(ConfigFileName, faults...)
	return Edit{whole: root}, problems.Err()
}

// ParsePatch reads a JSON Patch.
func ParsePatch(source []byte) (change Edit, err error) {
	var problems Problems
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		return Edit{}, errors.New(`the patch is empty; send a list such as [{"op": "add", "path": "/ttl", "value": 600}]`)
	}
	if len(faults) == 0 {
		change.patch, faults = edit.ReadPatch(root)
	}
	problems.add("patch", faults...)
	return change, problems.Err()
}

// Shown is the config that an edit was made from.
type Shown struct {
	// Manifest gives it its defaults and secrets.
	Manifest *Manifest
	// Source is its text, and JSON what an editor sees of it. Without JSON, no
	// config is in force, and all that the file holds counts as secret.
	Source []byte
	JSON   json.RawMessage
	// Secrecy is that of all versions of the plugin.
	Secrecy Secrecy
}

// Apply returns file with the edit made, and every other byte as it was. The file
// may have changes that are not in force: an edit that would lose one is a
// Conflict. The result is not checked against the schema.
func (s Shown) Apply(change Edit, file []byte) ([]byte, error) {
	return s.apply(change, file, false)
}

// Alone returns Source with an edit made that Apply has accepted. It leaves out
// the operations on what only the file has.
func (s Shown) Alone(change Edit) ([]byte, error) { return s.apply(change, s.Source, true) }

func (s Shown) apply(change Edit, file []byte, skipsMissing bool) ([]byte, error) {
	document, faults := jsondoc.Open(file)
	if document == nil {
		var problems Problems
		problems.add(ConfigFileName, faults...)
		return nil, wire.Errorf(wire.Conflict, "the file cannot be read, and an edit would lose what it holds; mend it first:\n%v", problems.Err())
	}
	draft := edit.New(s.base(), document)
	if change.whole != nil {
		if err := draft.Put(change.whole); err != nil {
			return nil, err
		}
	}
	for _, step := range change.patch {
		err := draft.Apply(step)
		if _, missing := errors.AsType[edit.Missing](err); err != nil && !(missing && skipsMissing) {
			return nil, err
		}
	}
	edited := draft.File(s.Manifest.CompleteConfig)
	if edited == nil {
		return file, nil
	}
	return edited, s.checkHidden(edited, draft.MovedSecrets())
}

func (s Shown) base() *edit.Base {
	if s.JSON == nil {
		return nil
	}
	// This config has passed its checks.
	written, _ := jsondoc.ParseOptional(s.Source)
	complete, _ := s.Manifest.CompleteConfig(written.Value)
	shown, _ := jsondoc.Decode(s.JSON)
	return &edit.Base{Written: written.Value, Complete: complete, Shown: shown}
}

// checkHidden refuses a config that would show what is at one of these places.
// It comes before any other check, whose error could quote the value.
func (s Shown) checkHidden(source []byte, places []jsondoc.Path) error {
	written, _ := jsondoc.ParseOptional(source)
	if len(places) == 0 || written == nil {
		return nil
	}
	secrets := s.Secrecy.marked(written.Value)
	if rules := s.Manifest.configSchema; rules != nil {
		rules.MarkSecrets(written.Value, secrets)
	}
	for _, path := range places {
		if node := written.Find(path...); node != nil && !secrets.Covers(path) && reference.EnvNames(node.Value) == nil {
			return wire.Errorf(wire.Invalid, "%s: a secret cannot be moved or copied to a place that is shown", jsondoc.Describe(path.Pointer()))
		}
	}
	return nil
}

// minTraced is the length from which a secret is known again in another place.
// A shorter one, such as "1" or "admin", is as likely to be there by chance.
const minTraced = 8

// Configured is a version of a plugin, with its config as written. Either may be nil.
type Configured struct {
	Manifest *Manifest
	Source   []byte
}

// Secrecy is what the versions of one plugin hold secret, so that a schema that
// renames or mistypes a property does not reveal its value. The zero value hides nothing.
type Secrecy struct {
	// Values are the texts to redact from logs and errors, longest first.
	Values []string
	// Inherited are the sorted sums of those that a version has and does not mark itself.
	Inherited []string

	schemas []*schema.Schema
	sums    map[string]bool // of the values that are secret wherever they stand
}

// SecrecyOf returns the secrecy of some versions. With an earlier Inherited, a
// value stays secret when the version that marked it is gone.
func SecrecyOf(versions []Configured, inherited []string) Secrecy {
	s := Secrecy{sums: map[string]bool{}}
	for _, sum := range inherited {
		s.sums[sum] = true
	}
	for _, v := range versions {
		if rules := v.rules(); rules.HasSecrets() && !slices.Contains(s.schemas, rules) {
			s.schemas = append(s.schemas, rules)
		}
	}
	if s.empty() {
		return s
	}
	configs := map[string]any{} // by source, which versions mostly share
	for _, v := range versions {
		if _, seen := configs[string(v.Source)]; !seen {
			if written, _ := jsondoc.Parse(v.Source); written != nil {
				configs[string(v.Source)] = written.Value
				s.Values = append(s.Values, s.valuesIn(written.Value)...)
			}
		}
	}
	s.Values = longestFirst(s.Values)
	for _, text := range s.Values {
		s.sums[sumOf(text)] = true
	}
	s.Inherited = s.unmarked(versions, configs)
	return s
}

func (v Configured) rules() *schema.Schema {
	if v.Manifest == nil {
		return nil
	}
	return v.Manifest.configSchema
}

func (s Secrecy) empty() bool { return len(s.schemas)+len(s.sums) == 0 }

// valuesIn returns the secrets in a config as written. A reference is none.
func (s Secrecy) valuesIn(config any) []string {
	_, hidden := hideSecrets(config, s.places(config))
	return slices.DeleteFunc(hidden, func(text string) bool { return reference.EnvNames(text) != nil })
}

func (s Secrecy) unmarked(versions []Configured, configs map[string]any) []string {
	sums := map[string]bool{}
	for _, v := range versions {
		config, own := configs[string(v.Source)], jsondoc.PathSet{}
		if rules := v.rules(); rules != nil {
			rules.MarkSecrets(config, own)
		}
		shown, _ := hideSecrets(config, own)
		jsondoc.Walk(shown, func(_ jsondoc.Path, value any) {
			if sum, ok := s.trace(value); ok {
				sums[sum] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(sums))
}

// Conceal returns a redacted config without what any of the versions holds secret.
func (s Secrecy) Conceal(shown json.RawMessage) json.RawMessage {
	if s.empty() {
		return shown
	}
	value, _ := jsondoc.Decode(shown) // the host has encoded it
	redacted, _ := hideSecrets(value, s.places(value))
	return jsondoc.Encode(redacted)
}

// marked returns the places in a config that one of the schemas calls secret.
func (s Secrecy) marked(config any) jsondoc.PathSet {
	secrets := jsondoc.PathSet{}
	for _, rules := range s.schemas {
		rules.MarkSecrets(config, secrets)
	}
	return secrets
}

// places adds to the marked ones those that hold a known secret.
func (s Secrecy) places(config any) jsondoc.PathSet {
	secrets := s.marked(config)
	jsondoc.Walk(config, func(path jsondoc.Path, value any) {
		if _, ok := s.trace(value); ok {
			secrets[path.Pointer()] = true
		}
	})
	return secrets
}

// trace reports whether a value is a known secret.
func (s Secrecy) trace(value any) (sum string, known bool) {
	if text := jsondoc.TextOf(value); len(text) >= minTraced {
		sum = sumOf(text)
	}
	return sum, s.sums[sum]
}

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// ExamplesFileName is the file in which a plugin keeps its example calls.
const ExamplesFileName = "examples.json"

const sampleExample = `{"tool": "greet", "args": {"name": "Ada"}, "result": "Hello, Ada!"}`

// Example is a call of a Tool, or an Event, with what should come of it.
type Example struct {
	Name        string // as written, or else the tool's or event's
	Line        int
	Tool, Event string
	Input       json.RawMessage

	values  []*jsondoc.Node // "result", "answer" and "retry", as far as they are written
	failure *wire.Error     // nil if it should succeed
}

// ReadExamples reads the example calls of the plugin in dir, and wants at least
// one. No link can lead it out of the folder. Errors name the folder as shownDir.
func ReadExamples(dir, shownDir string) (examples []Example, err error) {
	const want = "a list of calls, as in [" + sampleExample + "]"
	r := newReader(dir, shownDir, ExamplesFileName)
	source, err := jsondoc.ReadFileIn(dir, ExamplesFileName)
	if errors.Is(err, fs.ErrNotExist) {
		r.Report(jsondoc.Fault{Message: "the file is missing or ignored; want " + want})
	} else if err != nil {
		r.Report(jsondoc.Fault{Message: err.Error()})
	} else if root := r.accept(jsondoc.ParseRequired(source, want)); root != nil {
		for _, item := range r.NonEmptyList(root, want) {
			examples = append(examples, r.example(item))
		}
	}
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	return examples, nil
}

func (r *reader) example(node *jsondoc.Node) Example {
	o := r.Object(node, "a call, such as "+sampleExample)
	defer o.Close()
	named := func(field string) string {
		return r.TextThat(o.Field(field), "a name", func(name string) bool { return name != "" })
	}
	e := Example{Line: node.Line, Tool: named("tool"), Event: named("event"), Input: json.RawMessage("{}")}
	e.Name = cmp.Or(r.Text(o.Field("name")), e.Tool, e.Event)
	isTool, isEvent := o.Node.Find("tool") != nil, o.Node.Find("event") != nil
	if o.Node != nil && isTool == isEvent {
		r.Report(node.Fault(`want exactly one of "tool" and "event"`))
	}

	if args := o.Field("args"); args != nil && isEvent {
		r.Report(args.Fault(`the input of an event is its "payload"`))
	} else if _, ok := jsondoc.As[map[string]any](r.Reader, args, "an object of arguments"); ok {
		e.Input = args.JSON()
	}
	if payload := o.Field("payload"); payload != nil && isTool {
		r.Report(payload.Fault(`the input of a tool is its "args"`))
	} else if payload != nil {
		e.Input = payload.JSON()
	}

	e.failure = r.expectedFailure(o.Field("error"))
	for _, field := range []string{"result", "answer", "retry"} {
		switch value := o.Field(field); {
		case value == nil:
		case e.failure != nil:
			r.Report(value.Fault(`a call that fails has no %s; remove this or "error"`, field))
		case isTool && field != "result":
			r.Report(value.Fault(`only an event has this; what a tool returns is its "result"`))
		default:
			e.values = append(e.values, value)
		}
	}
	return e
}

// expectedFailure reads a code, or an object with a code and a part of the message.
func (r *reader) expectedFailure(node *jsondoc.Node) *wire.Error {
	if node == nil {
		return nil
	}
	failure, code := &wire.Error{}, node
	if _, ok := node.Value.(map[string]any); ok {
		o := r.Object(node, "")
		code, failure.Message = o.Required("code", "tool_error"), r.Text(o.Field("message"))
		o.Close()
	}
	codes := []string{
		string(wire.Invalid), string(wire.Denied), string(wire.NotFound), string(wire.Conflict),
		string(wire.TooLarge), string(wire.ToolError), string(wire.ConfirmationRequired),
		string(wire.PluginFault), string(wire.Unavailable), string(wire.Timeout),
	}
	failure.Code = wire.Code(r.TextThat(code, "an error code: "+strings.Join(codes, ", "), func(code string) bool {
		return slices.Contains(codes, code)
	}))
	return failure
}

// Bounds on what one failed example prints.
const (
	maxDifferences = 10
	maxShownValue  = 300
)

// Compare lists how a call differs from the example. A tool's result stands in
// got.Payload. All text passes through redact, and does so before it is cut short.
func (e Example) Compare(got wire.Outcome, err error, redact func(string) string) []string {
	c := comparison{redact: redact}
	actual := map[string]json.RawMessage{"result": got.Payload, "answer": got.Answer, "retry": got.Retry}
	switch {
	case err != nil || e.failure != nil:
		c.failure(e.failure, err)
	default:
		for _, want := range e.values {
			value, _ := jsondoc.Decode(actual[want.Key]) // nil if there is none
			c.value(want.Key, want, value)
		}
	}
	if more := len(c.differences) - maxDifferences; more > 0 {
		return append(c.differences[:maxDifferences], fmt.Sprintf("and %d more", more))
	}
	return c.differences
}

type comparison struct {
	redact      func(string) string
	differences []string
}

func (c *comparison) differ(place, want, got string) {
	c.differences = append(c.differences, c.redact(fmt.Sprintf("%s:\n  want %s\n  got  %s", place, want, got)))
}

func (c *comparison) failure(want *wire.Error, err error) {
	wanted, got := "none", "none"
	if want != nil {
		if errors.Is(err, want.Code) && strings.Contains(err.Error(), want.Message) {
			return
		}
		if wanted = string(want.Code); want.Message != "" {
			wanted += ", with " + c.show(want.Message) + " in its message"
		}
	}
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		got = string(failure.Code) + ": " + failure.Message
	} else if err != nil {
		got = err.Error()
	}
	c.differ("error", wanted, strings.ReplaceAll(got, "\n", "\n       "))
}

// value compares an object in the fields that want names, and a list item by item.
func (c *comparison) value(place string, want *jsondoc.Node, got any) {
	switch got := got.(type) {
	case map[string]any:
		if _, ok := want.Value.(map[string]any); ok {
			for _, field := range want.Children {
				if value, present := got[field.Key]; present || field.Value == nil {
					c.value(place+"."+field.Key, field, value)
				} else {
					c.differ(place+"."+field.Key, c.show(field.Value), "no such field in "+c.show(got))
				}
			}
			return
		}
	case []any:
		if items, ok := want.Value.([]any); ok && len(items) == len(got) {
			for i, item := range want.Children {
				c.value(fmt.Sprintf("%s[%d]", place, i), item, got[i])
			}
			return
		}
	case json.Number:
		if jsondoc.CheckNumber(got) == nil && jsondoc.Equal(want.Value, got) {
			return
		}
	default:
		if got == want.Value {
			return
		}
	}
	c.differ(place, c.show(want.Value), c.show(got))
}

func (c *comparison) show(value any) string {
	var text strings.Builder
	for _, r := range c.redact(string(jsondoc.Encode(value))) {
		if text.Len() >= maxShownValue {
			return text.String() + "..."
		}
		// Spelled out, a no-break space cannot make two different texts look the same.
		if unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}

// Guards is what can be made out of a manifest.json that [Read] refuses.
type Guards struct {
	// Manifest has a name, Enabled, and the guards that the file mentions. One
	// that is itself miswritten covers every call.
	*Manifest
	// Meant is the name in the file, or "".
	Meant, DeclaredName string
}

// ReadGuards returns the guards of the plugin in dir, which goes by the given
// name while its manifest is broken. It returns nil if there are none.
func ReadGuards(dir, name string) *Guards {
	source, _ := jsondoc.ReadFile(filepath.Join(dir, FileName))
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
	if m.DeclaredName = m.Meant; m.Events == nil {
		return nil
	}
	return m
}

// add keeps one hook for each event.
func (m *Guards) add(guard Event) {
	if at := slices.IndexFunc(m.Events, func(e Event) bool { return e.Name == guard.Name }); at >= 0 {
		m.Events[at].Tools, m.Events[at].Kinds = nil, hostevent.CallKinds()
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
	if node := r.accept(jsondoc.Parse([]byte("{" + members + "}"))); node != nil {
		if event := r.event(node, Event{}); len(r.problems) == 0 && event.Guard {
			return []Event{event}
		}
	}
	guards := []Event{{Name: "pre_tool_call", Guard: true, Kinds: hostevent.CallKinds()}}
	if name := nameIn(members); name != "" && name != plugin {
		guards = append(guards, Event{Name: name, Guard: true, Kinds: hostevent.CallKinds()})
	}
	return guards
}

// DiscoveredTool returns a tool as an MCP server describes it, but for the
// fields that the manifest's entry of that name sets. If the server's schema
// cannot be compiled, checking the arguments is left to the server.
func (m *Manifest) DiscoveredTool(name, description string, parameters json.RawMessage, risk Risk, extra json.RawMessage) Tool {
	tool := Tool{Name: name, Timeout: m.Timeout, Risk: RiskLow, Concurrent: true}
	if i := slices.IndexFunc(m.Tools, func(entry Tool) bool { return entry.Name == name }); i >= 0 {
		tool = m.Tools[i]
	}
	tool.Description, tool.Extra = cmp.Or(tool.Description, description), extra
	if !tool.RiskDeclared {
		tool.Risk = cmp.Or(risk, RiskLow)
	}
	if tool.Parameters == nil {
		tool.Parameters = parameters
		_ = tool.SetParameters(parameters)
	}
	return tool
}
