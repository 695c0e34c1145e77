package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// maxArgsErrorBytes ends a list of long problems early, since a model may have to read it.
const maxArgsErrorBytes = 8 << 10

// Tool is a function that a plugin offers.
type Tool struct {
	Name, Description string
	// Parameters is the JSON Schema of the arguments, or nil.
	Parameters json.RawMessage
	Timeout    time.Duration
	Risk       Risk
	// Confirm is nil if Risk decides.
	Confirm              *bool
	Concurrent, Internal bool
	// Extra is what else an MCP server says of the tool. The host only passes it on.
	Extra json.RawMessage

	parameters *schema.Schema
	setsRisk   bool // Risk was written, and is not the default
}

// CheckArgs returns the [Problems] of args, which must be one JSON value,
// against Parameters. It fills no defaults, and without a schema does nothing.
func (t *Tool) CheckArgs(args json.RawMessage) error { return checkArgs(t.parameters, args) }

func checkArgs(parameters *schema.Schema, args json.RawMessage) error {
	if parameters == nil {
		return nil
	}
	var problems Problems
	problems.add("", parameters.CheckArgs(args)...)
	listed, _ := problems.asError().(Problems)
	if listed == nil {
		return parameters.CheckCase(args)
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

// CompileParameters returns a function like [Tool.CheckArgs] for a JSON Schema
// that names no file. An empty schema allows anything.
func CompileParameters(parameters json.RawMessage) (check func(args json.RawMessage) error, err error) {
	compiled, err := compileParameters(parameters)
	if err != nil {
		return nil, err
	}
	return func(args json.RawMessage) error { return checkArgs(compiled, args) }, nil
}

func compileParameters(parameters json.RawMessage) (*schema.Schema, error) {
	r := newReader("", "", "")
	_, compiled := r.schema(r.parse(parameters))
	return compiled, r.problems.asError()
}

// ParseTools reads a list like the manifest's "tools", with its defaults.
func (m *Manifest) ParseTools(list json.RawMessage) ([]Tool, error) {
	r := newReader("", "", "")
	r.manifest.Timeout = m.Timeout
	tools := r.tools(r.parse(list))
	if err := r.problems.asError(); err != nil {
		return nil, err
	}
	return tools, nil
}

// DiscoveredTool returns a tool as an MCP server describes it, but for the
// fields that the manifest's entry of that name sets. If the server's schema
// cannot be compiled, checking the arguments is left to the server.
func (m *Manifest) DiscoveredTool(name, description string, parameters json.RawMessage, risk Risk, extra json.RawMessage) Tool {
	tool := Tool{Name: name, Timeout: m.Timeout, Risk: Low, Concurrent: true}
	if i := slices.IndexFunc(m.Tools, func(entry Tool) bool { return entry.Name == name }); i >= 0 {
		tool = m.Tools[i]
	}
	tool.Description, tool.Extra = cmp.Or(tool.Description, description), extra
	if !tool.setsRisk {
		tool.Risk = cmp.Or(risk, Low)
	}
	if tool.Parameters == nil {
		tool.Parameters = parameters
		tool.parameters, _ = compileParameters(parameters)
	}
	return tool
}

func (r *reader) tools(node *jsondoc.Node) (tools []Tool) {
	seen := map[string]int{}
	for _, item := range r.list(node, `a list of tools, such as [{"name": "forecast"}]`) {
		if tool := r.tool(item); r.firstUse(seen, tool.Name, item) {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (r *reader) tool(node *jsondoc.Node) Tool {
	fields := r.object(node, `an object such as {"name": "forecast"}`)
	defer fields.close()
	tool := Tool{
		Name:        r.handlerName(fields.required("name", "forecast"), namePunctuation),
		Description: r.text(fields.field("description")),
		Timeout:     r.timeout(fields.field("timeout"), r.manifest.Timeout),
		Risk:        cmp.Or(parsed(r, fields.field("risk"), `"low", "medium" or "high"`, ParseRisk), Low),
		Concurrent:  r.flag(fields.field("concurrent"), true),
		Internal:    r.flag(fields.field("internal"), false),
	}
	tool.setsRisk = fields.node.Find("risk") != nil
	if confirm := fields.field("confirm"); confirm != nil {
		tool.Confirm = new(r.flag(confirm, false))
	}
	tool.Parameters, tool.parameters = r.schema(fields.field("parameters"))
	return tool
}

// Risk is how much harm a tool can do.
type Risk string

// The risks, from least to most.
const (
	Low    Risk = "low"
	Medium Risk = "medium"
	High   Risk = "high"
)

// ParseRisk reads the name of a risk.
func ParseRisk(text string) (Risk, error) {
	if Risk(text).rank() < 0 {
		return "", fmt.Errorf(`found %s, want "low", "medium" or "high"`, jsondoc.Describe(text))
	}
	return Risk(text), nil
}

// AtLeast reports whether r is as high as threshold. Nothing reaches a
// threshold that is not a risk, such as "never".
func (r Risk) AtLeast(threshold Risk) bool {
	return threshold.rank() >= 0 && r.rank() >= threshold.rank()
}

func (r Risk) rank() int { return slices.Index([]Risk{Low, Medium, High}, r) }
