package schema

import (
	"fmt"
	"regexp/syntax"

	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	// The time to compile grows with the square of a schema's parts.
	maxParts    = 5_000
	maxAllParts = 30_000
	// A few characters of a pattern can stand for thousands of instructions.
	instructionsPerPart = 20
)

// Reserve counts a document against the limit for all of a manifest, so that
// one past it is refused before any of its schemas is compiled.
func (c *Compiler) Reserve(document *jsondoc.Node) error {
	if c.parts += countParts(document); c.parts > maxAllParts {
		return fmt.Errorf("the manifest and its schemas are past the limit of %d parts", maxAllParts)
	}
	return nil
}

// countParts counts the values that could be schemas, and weighs the patterns.
func countParts(node *jsondoc.Node) (parts int) {
	switch value := node.Value.(type) {
	case map[string]any, bool:
		parts++
	case string:
		if node.Key == "pattern" {
			parts += patternParts(value)
		}
	}
	for _, child := range node.Children {
		if node.Key == "patternProperties" {
			parts += patternParts(child.Key)
		}
		parts += countParts(child)
	}
	return parts
}

func patternParts(pattern string) int {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0 // the metaschema says what is wrong
	}
	return instructions(tree) / instructionsPerPart
}

// instructions estimates the size of a pattern with its repeats written out.
func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, inner := range tree.Sub {
		size += instructions(inner)
	}
	return size * max(tree.Min, tree.Max, 1)
}
