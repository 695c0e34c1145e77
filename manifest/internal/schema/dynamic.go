package schema

import (
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// anchors sums up the places that a dynamic reference may lead to.
type anchors struct {
	count     map[string]int // by name, which is "" for a $recursiveAnchor
	writeOnly bool           // the documents have a secret somewhere
}

func anchorsIn(documents map[string]*jsondoc.Node) *anchors {
	a := &anchors{count: map[string]int{}}
	for _, document := range documents {
		a.add(document)
	}
	return a
}

func (a *anchors) add(node *jsondoc.Node) {
	switch name, isText := node.Value.(string); {
	case node.Key == "$dynamicAnchor" && isText:
		a.count[name]++
	case node.Key == "$recursiveAnchor" && node.Value == true:
		a.count[""]++
	case node.Key == "writeOnly" && node.Value == true:
		a.writeOnly = true
	}
	for _, child := range node.Children {
		a.add(child)
	}
}

// mayBeSecret reports whether a schema has a dynamic reference with several targets,
// of which one may be writeOnly. Only the validator knows which of them applies.
func (a *anchors) mayBeSecret(schema *jsondoc.Node) bool {
	for _, keyword := range [...]string{"$dynamicRef", "$recursiveRef"} {
		if ref := schema.Find(keyword); ref != nil && a.writeOnly {
			address, _ := ref.Value.(string)
			if _, name, _ := strings.Cut(address, "#"); a.count[name] > 1 {
				return true
			}
		}
	}
	return false
}
