package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// A gap tells what a list of a sample was before items were left out.
type gap struct {
	first   *any // identifies the list
	length  int
	indexes []int // of the items that remain
}

type gaps []gap

func (g *gaps) add(list []any, origin gap) {
	origin.first = &list[0]
	*g = append(*g, origin)
}

func (g gaps) of(list []any) *gap {
	if i := slices.IndexFunc(g, func(origin gap) bool { return len(list) > 0 && origin.first == &list[0] }); i >= 0 {
		return &g[i]
	}
	return nil
}

// length returns how many items a list has in the text.
func (g gaps) length(list []any) int {
	if origin := g.of(list); origin != nil {
		return origin.length
	}
	return len(list)
}

// fault names the place that a mismatch in a sample has in the text.
func (g gaps) fault(sample any, m Mismatch) jsondoc.Fault {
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
