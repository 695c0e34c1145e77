package schema

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// A validation cannot be cancelled, and a few lines of $ref can double its cost
// again and again. So a schema's size is bounded with its references written
// out, and one that may take many steps for one value is metered as it runs.
const (
	maxExpansion  = 50_000
	baseSteps     = 100_000
	stepsPerValue = 100
	maxSteps      = 1_000_000
)

var errTooCostly = errors.New("checking this takes too many steps; simplify the schema, or make the value smaller")

// extent is the size of a schema with each $ref written out.
type extent struct {
	parts int
	steps int // at most, for any one value inside what is checked
}

// survey fills in s.parts, and measures the schema.
func (s *Schema) survey() extent {
	const unbounded = stepsPerValue + 1
	s.parts = map[string]*jsonschema.Schema{}
	extents := map[*jsonschema.Schema]extent{}
	var measure func(*jsonschema.Schema) extent
	measure = func(part *jsonschema.Schema) extent {
		if known, seen := extents[part]; seen {
			return known
		}
		extents[part], s.parts[part.Location] = extent{steps: unbounded}, part // what a recursive $ref finds
		total, widest := extent{parts: 1, steps: stepsFor(part.Enum)}, 0
		for _, inner := range overlapping(part) {
			size := measure(inner)
			total.parts, total.steps = total.parts+size.parts, total.steps+size.steps
		}
		for _, inner := range disjoint(part) {
			size := measure(inner)
			total.parts, widest = total.parts+size.parts, max(widest, size.steps)
		}
		if part.DynamicRef != nil || part.RecursiveRef != nil {
			widest = unbounded
		}
		extents[part] = extent{min(total.parts, maxExpansion+1), min(total.steps+widest, unbounded)}
		return extents[part]
	}
	return measure(s.root)
}

// stepsFor weighs one part by its enum, in which strings are quick to compare.
func stepsFor(enum []any) int {
	hundredths := 100
	for _, choice := range enum {
		if _, isText := choice.(string); isText {
			hundredths++
		} else {
			hundredths += 50
		}
	}
	return hundredths / 100
}

// allowedSteps also refuses a value that is past the limits.
func allowedSteps(value any) (int, error) {
	values, err := countValues(value, 0, 0)
	return min(baseSteps+stepsPerValue*values, maxSteps), err
}

// dropMeter spares a simple schema the meter's lock.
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

func (m *meter) Compile(_ jsonschema.CompilerContext, part map[string]any) (jsonschema.ExtSchema, error) {
	enum, _ := part["enum"].([]any)
	return toll{m, stepsFor(enum)}, nil
}

// toll takes the steps of one part off the meter.
type toll struct {
	meter *meter
	steps int
}

func (t toll) Validate(jsonschema.ValidationContext, any) error {
	if t.meter.left -= t.steps; t.meter.left < 0 {
		panic(errTooCostly) // the only way out of the library; run recovers it
	}
	return nil
}

// run validates value within the limits.
func (s *Schema) run(value any) (err error) {
	steps, err := allowedSteps(value)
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
		s.meter.left = steps
	}
	return s.root.Validate(value)
}

func countValues(value any, depth, pathLength int) (count int, err error) {
	add := func(key string, inner any) {
		switch {
		case err != nil:
		case depth >= jsondoc.MaxDepth:
			err = errors.New(jsondoc.TooDeep())
		case pathLength > jsondoc.MaxPathLength:
			err = errors.New(jsondoc.PathTooLong())
		default:
			var more int
			more, err = countValues(inner, depth+1, pathLength+len(key))
			count += more
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			add(key, member)
		}
	case []any:
		for _, item := range value {
			add("", item)
		}
	case json.Number:
		err = jsondoc.CheckNumber(value)
	}
	return count + 1, err
}
