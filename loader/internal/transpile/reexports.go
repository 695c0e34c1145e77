package transpile

import (
	"fmt"
	"regexp"
	"slices"
)

var (
	typeDeclaration = regexp.MustCompile(`(?m)^\s*(?:export\s+)?(?:declare\s+)?(?:type|interface|namespace)\s+(\{[^}]*\}|[\w$]+)`)
	word            = regexp.MustCompile(`[\w$]+`)
)

// exportTypes mends `export { T } from "./x"` where T is a type. tsc drops that,
// but one file alone does not tell, and Node would refuse it. So x exports an empty T.
func (p *project) exportTypes() {
	missing := map[*module][]string{}
	for _, m := range p.Modules {
		for _, from := range m.Imports {
			target := p.Modules[from.File]
			for _, name := range from.Names {
				if target != nil && target.Code != "" && p.hasOnlyType(target, name) {
					missing[target] = append(missing[target], name)
				}
			}
		}
	}
	for m, names := range missing {
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			m.Code += fmt.Sprintf("var __plughostType%[1]s; export { __plughostType%[1]s as %[1]s };\n", name)
		}
	}
}

// hasOnlyType reports whether m, with all that it passes on by `export *`, has a type of that name and surely no value.
func (p *project) hasOnlyType(m *module, name string) bool {
	queue := []*module{m}
	for i := 0; i < len(queue); i++ {
		m := queue[i]
		if m == nil || m.Code == "" || m.CommonJS || slices.Contains(m.Exports, name) {
			return false
		}
		for _, specifier := range m.stars {
			if next := p.Modules[m.Imports[specifier].File]; !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	return slices.ContainsFunc(queue, func(m *module) bool {
		return slices.ContainsFunc(typeDeclaration.FindAllStringSubmatch(m.source, -1), func(declaration []string) bool {
			return slices.Contains(word.FindAllString(declaration[1], -1), name)
		})
	})
}
