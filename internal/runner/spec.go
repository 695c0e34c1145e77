package runner

import (
	"regexp"
	"strings"
)

var (
	npmSpec  = regexp.MustCompile(`^((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@(.*))?$`)
	pypiSpec = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*([@=<>!~;(].*)?$`)
	// atVersion is how uvx lets one write a version.
	atVersion  = regexp.MustCompile(`^([\w.-]+(?:\[[^\]]*\])?)@(latest|v?\d[\w.!+*-]*)$`)
	separators = regexp.MustCompile(`[-_.]+`)
	localSpec  = regexp.MustCompile(`^(?:[./~]|[A-Za-z]:[\\/]|\$\{\w*(?:ROOT|DATA|DIR|dir)\})|(?:^|@\s*)file:|^[^:]*\.(?:py|[mc]?js|whl|tgz|tar\.gz)$`)
)

// Name returns the package that a spec such as "@scope/name@^1" or "name[extra]>=2" asks
// for, in its canonical form. It is "" for a bare URL or a path.
func (r Registry) Name(spec string) string {
	name, _, _ := r.Split(spec)
	return name
}

// Split returns a spec's [Registry.Name], its extras in brackets, and the rest, which
// limits its versions or gives its URL.
func (r Registry) Split(spec string) (name, extras, rest string) {
	if parts := npmSpec.FindStringSubmatch(spec); r == NPM && parts != nil && !strings.HasPrefix(spec, "git@") {
		return parts[1], "", parts[2]
	}
	if parts := pypiSpec.FindStringSubmatch(spec); r == PyPI && parts != nil {
		return strings.ToLower(separators.ReplaceAllString(parts[1], "-")), parts[2], parts[3]
	}
	return "", "", ""
}

// Normalize turns uvx's "name@1.2" and "name@latest" into requirements.
func (r Registry) Normalize(spec string) string {
	switch parts := atVersion.FindStringSubmatch(spec); {
	case r != PyPI || parts == nil:
		return spec
	case parts[2] == "latest":
		return parts[1]
	default:
		return parts[1] + "==" + parts[2]
	}
}

// IsLocal reports whether a spec is a file or a folder.
func IsLocal(spec string) bool {
	isPackageName := npmSpec.MatchString(spec) && (strings.HasSuffix(spec, ".js") || strings.HasSuffix(spec, ".py")) // as in "discord.py"
	return localSpec.MatchString(spec) && !isPackageName
}

// nextRequirement matches a comma that neither separates extras nor limits of a version.
var nextRequirement = regexp.MustCompile(`\[[^\]]*\]|,\s*[A-Za-z0-9]`)

func splitRequirements(list string) (specs []string) {
	start := 0
	for _, match := range nextRequirement.FindAllStringIndex(list, -1) {
		if list[match[0]] == ',' {
			specs, start = append(specs, list[start:match[0]]), match[1]-1
		}
	}
	return append(specs, list[start:])
}
