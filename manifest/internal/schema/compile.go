// Package schema applies JSON Schemas: it fills defaults, finds secrets and
// explains mismatches, within limits and without leaving a plugin's folder.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/manifest/internal/jsondoc"
)

const (
	// folderURL stands for the plugin's folder. It is below the root, so that a
	// reference to "../x" leaves it and is not taken for "x".
	folderURL = "plugin:///folder/"
	rootURL   = folderURL + "manifest.json"

	// The time to compile grows with the square of a schema's parts.
	maxParts    = 5_000
	maxAllParts = 100_000
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	root *jsonschema.Schema
	// parts holds all that root reaches, and written how each part was spelled.
	parts   map[string]*jsonschema.Schema
	written map[*jsonschema.Schema]*jsondoc.Node
	meter   *meter // nil unless the schema is recursive
}

// Compiler compiles the schemas of one manifest.
type Compiler struct {
	// ReadFile returns a file of the plugin's folder by its slash path.
	ReadFile func(name string) ([]byte, error)
	// Report receives each fault, with the file that a $ref led to, or "".
	Report func(file string, fault jsondoc.Fault)

	parts int
}

// compilation is the work on one schema.
type compilation struct {
	*Compiler
	library   *jsonschema.Compiler
	documents map[string]*jsondoc.Node // by URL
	latest    string                   // the URL read last, which the library checks at once
	parts     int
}

var (
	// errReported stops a compilation whose faults have been reported.
	errReported = errors.New("reported")
	errTooLarge = errors.New("the schema is too large")
)

// Compile returns the schema written at node, or nil after reporting why not.
func (c *Compiler) Compile(node *jsondoc.Node) *Schema {
	work := c.begin(node)
	schema, err := work.compile()
	if err == nil {
		return schema
	}
	switch invalid, isInvalid := errors.AsType[*jsonschema.ValidationError](err); {
	case isInvalid:
		work.reportInvalid(invalid)
	case errors.Is(err, errReported):
	case errors.Is(err, errTooLarge) || !c.reportBrokenRefs(node):
		c.Report("", node.Fault("%s", reword(err)))
	}
	return nil
}

func (c *Compiler) begin(node *jsondoc.Node) *compilation {
	work := &compilation{Compiler: c, library: jsonschema.NewCompiler(), documents: map[string]*jsondoc.Node{}}
	work.library.Draft = jsonschema.Draft2020
	work.library.AssertFormat = true
	work.library.Formats["duration"] = isDuration
	work.library.LoadURL = func(address string) (io.ReadCloser, error) {
		if address == rootURL {
			return work.admit(address, node)
		}
		return work.load(address)
	}
	return work
}

// resolve compiles the schema at a URL.
func (c *compilation) resolve(address string) (schema *jsonschema.Schema, err error) {
	defer func() {
		if recover() != nil { // the library panics on keywords of an unexpected type
			schema, err = nil, errors.New("this is not a valid JSON Schema; check the type of each keyword")
		}
	}()
	return c.library.Compile(address)
}

func (c *compilation) compile() (schema *Schema, err error) {
	schema = &Schema{meter: &meter{}}
	c.library.RegisterExtension("meter", nil, schema.meter)
	if schema.root, err = c.resolve(rootURL); err != nil {
		return nil, err
	}
	size, recursive := schema.survey()
	if size > maxExpansion {
		return nil, fmt.Errorf("%w: with each $ref written out it is past the limit of %d parts", errTooLarge, maxExpansion)
	}
	if !recursive {
		schema.dropMeter()
	}
	return schema, c.annotate(schema)
}

// load serves a $ref to another file.
func (c *compilation) load(address string) (io.ReadCloser, error) {
	name, inside := fileName(address)
	if !inside {
		return nil, fmt.Errorf("the schema refers to %s, outside the plugin's folder; copy that schema into the folder",
			jsondoc.Describe(strings.Replace(address, "plugin:///", "../", 1)))
	}
	source, err := c.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("the schema refers to %s: %w", jsondoc.Describe(name), err)
	}
	document, faults := jsondoc.Parse(source)
	if document == nil && len(faults) == 0 {
		faults = []jsondoc.Fault{{Message: "the file is empty, want a JSON Schema"}}
	}
	for _, fault := range faults {
		c.Report(name, fault)
	}
	if len(faults) > 0 {
		return nil, errReported
	}
	return c.admit(address, document)
}

// admit hands a document to the library, if it is within the limits.
func (c *compilation) admit(address string, document *jsondoc.Node) (io.ReadCloser, error) {
	parts := countParts(document)
	if c.parts += parts; c.parts > maxParts {
		return nil, fmt.Errorf("%w: it is past the limit of %d parts", errTooLarge, maxParts)
	}
	if c.Compiler.parts += parts; c.Compiler.parts > maxAllParts {
		return nil, fmt.Errorf("%w: with the manifest's other schemas it is past the limit of %d parts", errTooLarge, maxAllParts)
	}
	c.documents[address], c.latest = document, address
	return io.NopCloser(bytes.NewReader(jsondoc.Encode(document.Value))), nil
}

// countParts counts the values that could be schemas.
func countParts(node *jsondoc.Node) (parts int) {
	switch node.Value.(type) {
	case map[string]any, bool:
		parts++
	}
	for _, child := range node.Children {
		parts += countParts(child)
	}
	return parts
}

// annotate finds where each part was written, and reports misspelled keywords.
// The library drops null defaults, and in older drafts all that is beside a $ref.
func (c *compilation) annotate(schema *Schema) (failure error) {
	addresses := map[string]string{} // by the $id that the library knows a document by
	for _, address := range slices.Sorted(maps.Keys(c.documents)) {
		root, err := c.resolve(address)
		if err != nil {
			return err
		}
		id, _, _ := strings.Cut(root.Location, "#")
		addresses[id] = address
	}
	schema.written = map[*jsonschema.Schema]*jsondoc.Node{}
	for location, part := range schema.parts {
		id, pointer, _ := strings.Cut(location, "#")
		node := c.documents[addresses[id]].Find(parsePointer(pointer)...)
		if node == nil {
			continue // part of a metaschema
		}
		schema.written[part] = node
		if part.Enum != nil && len(part.Enum) == 0 {
			part.Always = new(false) // the library would allow everything
		}
		for _, fault := range misspellings(node) {
			c.reportIn(addresses[id], fault)
			failure = errReported
		}
	}
	return failure
}

func fileName(address string) (name string, inside bool) {
	escaped, inside := strings.CutPrefix(address, folderURL)
	name, err := url.PathUnescape(escaped)
	return name, inside && err == nil
}

// parsePointer reads a JSON Pointer that the library has also percent-encoded.
func parsePointer(pointer string) jsondoc.Path {
	path := strings.Split(pointer, "/")[1:]
	for i, key := range path {
		if plain, err := url.PathUnescape(key); err == nil {
			key = plain
		}
		path[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return path
}

// isDuration allows "30s", as the manifest does, beside the standard's "PT30S".
func isDuration(value any) bool {
	text, _ := value.(string)
	_, err := time.ParseDuration(text)
	return err == nil || jsonschema.Formats["duration"](value)
}
