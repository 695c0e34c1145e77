package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// An omission tells what a list of a sample was before items were left out.
type omission struct {
	first   *any // identifies the list
	length  int
	indexes []int // of the items that remain
}

type omissions []omission

func (g *omissions) add(list []any, original omission) {
	original.first = &list[0]
	*g = append(*g, original)
}

func (g omissions) of(list []any) *omission {
	if i := slices.IndexFunc(g, func(original omission) bool { return len(list) > 0 && original.first == &list[0] }); i >= 0 {
		return &g[i]
	}
	return nil
}

// length returns how many items a list has in the text.
func (g omissions) length(list []any) int {
	if original := g.of(list); original != nil {
		return original.length
	}
	return len(list)
}

// fault names the field that a mismatch in a sample has in the whole text.
func (g omissions) fault(sample any, m Mismatch) jsondoc.Fault {
	var field strings.Builder
	for _, key := range m.Path {
		inner, _ := jsondoc.Lookup(sample, jsondoc.Path{key})
		list, _ := sample.([]any)
		if i, err := strconv.Atoi(key); err == nil && g.of(list) != nil {
			key = strconv.Itoa(g.of(list).indexes[i])
		}
		step := (&jsondoc.Node{Value: sample}).FaultAt(jsondoc.Path{key}, "").Field
		if field.Len() > 0 && step[0] != '[' {
			field.WriteByte('.')
		}
		field.WriteString(step)
		sample = inner
	}
	return jsondoc.Fault{Field: field.String(), Message: m.Message}
}
