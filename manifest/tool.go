package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/manifest/internal/schema"
)

// maxArgsErrorBytes ends a list of long problems early, since a model may have to read it.
const maxArgsErrorBytes = 8 << 10

// Tool is a function that a plugin offers.
type Tool struct {
	Name, Description string
	// Parameters is the JSON Schema of the arguments, or nil. What it takes from other
	// files is in its "$defs". The methods use its compiled form, so set it only
	// through [Tool.SetParameters].
	Parameters json.RawMessage
	// Returns is the JSON Schema of the result, or nil. It is bundled and compiled as
	// Parameters is, so set it only through [Tool.SetReturns].
	Returns json.RawMessage
	// ReadOnly says that the tool changes nothing. It is a hint, and sets no Risk.
	ReadOnly bool
	Timeout  time.Duration
	// Risk is RiskLow unless the manifest gives another.
	Risk Risk
	// RiskDeclared says that the manifest gives the risk, which then overrides an
	// MCP server's hints.
	RiskDeclared bool
	// Confirm says whether a call needs a person's approval. It is nil if Risk decides.
	Confirm *bool
	// Concurrent allows several calls of the tool at once.
	Concurrent bool
	// Internal lets only the plugins that depend on this one call the tool.
	Internal bool
	// Extra is an object with what else an MCP server says of the tool. It is nil
	// for a tool that was read from a manifest.
	Extra json.RawMessage
	// Warnings say what of Parameters and Returns is not checked.
	Warnings Problems

	parameters *schema.Schema
	returns    *schema.Schema
	given      []string // the fields that its entry sets
	ofServer   bool
	listed     *schema.Schema // what its MCP server lists, if that compiles
}

// SetParameters compiles a JSON Schema that refers to no file, and makes it the
// tool's Parameters. An empty one allows any arguments. Any error is [Problems],
// and leaves the tool as it was.
func (t *Tool) SetParameters(parameters json.RawMessage) error {
	r := newReader("", "", "")
	_, compiled := r.schema(r.accept(jsondoc.Parse(parameters)))
	if err := r.problems.Err(); err != nil {
		return err
	}
	t.Parameters, t.parameters, t.Warnings = parameters, compiled, r.manifest.Warnings
	return nil
}

// SetReturns is [Tool.SetParameters] for Returns.
func (t *Tool) SetReturns(returns json.RawMessage) error {
	var compiled Tool
	if err := compiled.SetParameters(returns); err != nil {
		return err
	}
	t.Returns, t.returns = returns, compiled.parameters
	return nil
}

// CheckResult checks a result, one JSON value, against Returns, and returns the
// mismatches as [Problems]. Without a schema it allows anything.
func (t *Tool) CheckResult(result json.RawMessage) error {
	if t.returns == nil {
		return nil
	}
	return mismatches(t.returns, result)
}

// CheckArgs checks the arguments of a call, one JSON value, against Parameters,
// and returns the mismatches as [Problems]. It also refuses a key that differs
// from a property only in case, which some decoders would take for that property.
// It fills in no defaults, and without a schema it allows anything.
func (t *Tool) CheckArgs(args json.RawMessage) error { return checkArgs(t.parameters, args) }

func checkArgs(parameters *schema.Schema, args json.RawMessage) error {
	if parameters == nil {
		return nil
	}
	if err := mismatches(parameters, args); err != nil {
		return err
	}
	return parameters.CheckCase(args)
}

func mismatches(rules *schema.Schema, value json.RawMessage) error {
	var problems Problems
	problems.add("", rules.CheckArgs(value)...)
	listed, _ := problems.Err().(Problems)
	if listed == nil {
		return nil
	}
	size := 0
	for i, problem := range listed {
		if size > maxArgsErrorBytes {
			return append(listed[:i], Problem{Message: "and more"})
		}
		size += len(problem.Field) + len(problem.Message)
	}
	return listed
}

// RedactArgs returns the arguments of a call with "[redacted]" for each value
// that Parameters calls writeOnly. If there are such values and it cannot tell
// where, as in text that is not JSON, the whole result is "[redacted]".
func (t *Tool) RedactArgs(args json.RawMessage) json.RawMessage {
	return t.parameters.Redact(args, jsondoc.Encode(redact.Placeholder))
}

// RedactResult is [Tool.RedactArgs] for a result, and what Returns calls writeOnly.
func (t *Tool) RedactResult(result json.RawMessage) json.RawMessage {
	return t.returns.Redact(result, jsondoc.Encode(redact.Placeholder))
}

func (r *reader) tools(node *jsondoc.Node) []Tool {
	return distinct(r, r.List(node, `a list of tools, such as [{"name": "forecast"}]`), r.tool)
}

func (r *reader) tool(node *jsondoc.Node) (_ Tool, name string) {
	fields := r.Object(node, `an object such as {"name": "forecast"}`)
	defer fields.Close()
	tool := Tool{
		Name:         r.toolName(fields.Required("name", "forecast")),
		Description:  r.Text(fields.Field("description")),
		Timeout:      r.timeout(fields.Field("timeout"), r.manifest.Timeout),
		Risk:         cmp.Or(parsed(r, fields.Field("risk"), `"low", "medium" or "high"`, ParseRisk), RiskLow),
		RiskDeclared: fields.Node.Find("risk") != nil,
		ReadOnly:     r.flag(fields.Field("read_only"), false),
		Concurrent:   r.flag(fields.Field("concurrent"), true),
		Internal:     r.flag(fields.Field("internal"), false),
		ofServer:     r.manifest.MCP != nil,
	}
	if confirm := fields.Field("confirm"); confirm != nil {
		tool.Confirm = new(r.flag(confirm, false))
	}
	earlier := len(r.manifest.Warnings)
	tool.Parameters, tool.parameters = r.parameters(fields)
	tool.Returns, tool.returns = r.bundledSchema(fields.Field("returns"))
	if tool.Returns != nil && (tool.ofServer || r.manifest.Parts != nil) {
		r.Report(node.Find("returns").Fault("an MCP server says itself what its tools return; remove this"))
	}
	for _, field := range fields.Members() {
		tool.given = append(tool.given, field.Key)
	}
	tool.Warnings = slices.Clone(r.manifest.Warnings[earlier:])
	if server := r.manifest.MCP; server != nil && !server.Has(tool.Name) {
		r.warn(node.Fault(`"only_tools" leaves this tool out, so this entry does nothing; remove it`))
		return tool, ""
	}
	return tool, tool.Name
}

func (r *reader) bundledSchema(node *jsondoc.Node) (json.RawMessage, *schema.Schema) {
	text, compiled := r.schema(node)
	if bundled := compiled.Bundled(); bundled != nil {
		return bundled, compiled
	}
	return text, compiled
}

// toolName allows any name for a tool of an MCP server, since the server chose it.
func (r *reader) toolName(node *jsondoc.Node) string {
	if r.manifest.MCP != nil {
		return r.TextThat(node, "the name of one of the server's tools", func(name string) bool { return name != "" })
	}
	return r.handlerName(node, namePunctuation)
}

// Alias returns the name by which models and MCP clients know a plugin's tool or
// skill: "plugin__name". If that is ambiguous, is over 64 bytes, starts with a digit,
// or has other than ASCII letters, digits, "_" and "-", it is made to fit, and ends in a hash.
func Alias(plugin, name string) string {
	const longest, hashBytes = 64, 4
	plain := plugin + "__" + name
	legal := strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' {
			return c
		}
		return '_'
	}, plain)
	if strings.ContainsAny(legal[:1], "0123456789") {
		legal = "_" + legal
	}
	if legal == plain && len(plain) <= longest && strings.Index(plain, "__") == len(plugin) {
		return plain
	}
	hash := sha256.Sum256([]byte(plugin + "/" + name))
	suffix := fmt.Sprintf("_%x", hash[:hashBytes])
	return legal[:min(len(legal), longest-len(suffix))] + suffix
}

// Risk is how much harm a tool can do.
type Risk string

// The risks, from least to most.
const (
	RiskLow    Risk = "low"
	RiskMedium Risk = "medium"
	RiskHigh   Risk = "high"
)

// ParseRisk reads "low", "medium" or "high".
func ParseRisk(text string) (Risk, error) {
	if Risk(text).rank() < 0 {
		return "", fmt.Errorf(`found %s, want "low", "medium" or "high"`, jsondoc.Describe(text))
	}
	return Risk(text), nil
}

// AtLeast reports whether r is threshold or higher. It is false for a
// threshold that is not a risk, such as "never".
func (r Risk) AtLeast(threshold Risk) bool {
	return threshold.rank() >= 0 && r.rank() >= threshold.rank()
}

func (r Risk) rank() int { return slices.Index([]Risk{RiskLow, RiskMedium, RiskHigh}, r) }
