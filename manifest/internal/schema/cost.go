package schema

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/manifest/internal/jsondoc"
)

// A validation cannot be cancelled, and a few lines of $ref can double its cost
// again and again. So a schema's size is bounded with its references written
// out, and a recursive one, which has no such size, is metered as it runs.
const (
	maxExpansion  = 50_000
	stepsPerValue = 100
)

var errTooCostly = errors.New("checking this takes too many steps; simplify the schema's recursive $ref, or nest the value less deeply")

// survey fills in s.parts, and measures the schema with each $ref written out.
func (s *Schema) survey() (size int, recursive bool) {
	s.parts = map[string]*jsonschema.Schema{}
	sizes := map[*jsonschema.Schema]int{} // 0 while a part is being measured
	var measure func(*jsonschema.Schema) int
	measure = func(part *jsonschema.Schema) int {
		if size, seen := sizes[part]; seen {
			recursive = recursive || size == 0
			return size
		}
		sizes[part], s.parts[part.Location] = 0, part
		recursive = recursive || part.DynamicRef != nil || part.RecursiveRef != nil
		size := 1
		for _, inner := range subschemas(part) {
			size = min(size+measure(inner), maxExpansion+1)
		}
		sizes[part] = size
		return size
	}
	size = measure(s.root)
	return size, recursive
}

// dropMeter spares a schema of bounded size the meter's lock.
func (s *Schema) dropMeter() {
	s.meter = nil
	for _, part := range s.parts {
		part.Extensions = nil
	}
}

// meter is an extension of the library that counts the steps of a validation.
type meter struct {
	mu   sync.Mutex // held for a whole validation
	left int
}

func (m *meter) Compile(jsonschema.CompilerContext, map[string]any) (jsonschema.ExtSchema, error) {
	return m, nil
}

func (m *meter) Validate(jsonschema.ValidationContext, any) error {
	if m.left--; m.left < 0 {
		panic(errTooCostly) // the only way out of the library; run recovers it
	}
	return nil
}

// run validates value within the limits.
func (s *Schema) run(value any) (err error) {
	values, err := countValues(value, 0)
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause == errTooCostly {
			err = errTooCostly
		} else if cause != nil {
			err = errors.New("the schema cannot be applied to this value")
		}
	}()
	if s.meter != nil {
		s.meter.mu.Lock()
		defer s.meter.mu.Unlock()
		s.meter.left = maxExpansion + stepsPerValue*values
	}
	return s.root.Validate(value)
}

// countValues also refuses nesting and numbers that are past the limits.
func countValues(value any, depth int) (count int, err error) {
	add := func(inner any) {
		if depth >= jsondoc.MaxDepth {
			err = errors.New(jsondoc.TooDeep())
		} else if err == nil {
			var more int
			more, err = countValues(inner, depth+1)
			count += more
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			add(member)
		}
	case []any:
		for _, item := range value {
			add(item)
		}
	case json.Number:
		err = jsondoc.CheckNumber(value)
	}
	return count + 1, err
}
