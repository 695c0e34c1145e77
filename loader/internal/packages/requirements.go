package packages

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/plughost/plughost/internal/jsondoc"
)

const requirementsFile = "requirements.txt"

var (
	comment = regexp.MustCompile(`(^|\s)#.*`)
	option  = regexp.MustCompile(`^(--[a-z-]+|-[a-z])[\s=]*(.*)`)
	// requirement matches a name, any extras, and then versions or a URL, and a marker.
	requirement = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:@\s*(\S+)\s*|\(?([<>=!~][^;)]*)\)?\s*)?(;.*)?$`)
	// afterPath is what may follow the path or URL of a package.
	afterPath = regexp.MustCompile(`(?:\[[^\]]*\])?(?:\s*;.*|#.*)?$`)
	// mistyped matches "name=1.0", "name 1.0" and "pip install name".
	mistyped   = regexp.MustCompile(`^[\w.-]+(?: ?=[^=]| \w)[^/:]*$`)
	archive    = regexp.MustCompile(`\.(?:whl|zip|tgz|tar(?:\.\w+)?)$`)
	separators = regexp.MustCompile(`[-_.]+`)
)

func normalName(name string) string { return strings.ToLower(separators.ReplaceAllString(name, "-")) }

// readRequirements reads a file in pip's format, and those that it includes.
func (p *python) readRequirements(file string, constraints bool) error {
	if slices.Contains(p.seen, file) {
		return nil
	}
	p.seen = append(p.seen, file)
	text, err := p.read(file)
	if err != nil {
		return err
	}
	lines := strings.Split(string(text), "\n")
	for next := 0; next < len(lines); {
		first, line := next, ""
		for more := true; more && next < len(lines); next++ {
			var part string
			part, more = strings.CutSuffix(comment.ReplaceAllString(lines[next], ""), `\`)
			line += part
		}
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		p.note(file, line)
		p.noteVariables(line)
		keep, err := p.readLine(file, first+1, line, constraints)
		if err != nil {
			return err
		} else if !keep {
			clear(lines[first:next]) // the installer's line numbers stay true
		}
	}
	if filepath.IsLocal(file) {
		p.files[file] = []byte(strings.Join(lines, "\n"))
	}
	return nil
}

// readLine reports whether the installer is to get the line.
func (p *python) readLine(file string, number int, line string, constraint bool) (keep bool, err error) {
	match := option.FindStringSubmatch(line)
	if match == nil {
		line, _, _ = strings.Cut(strings.Join(strings.Fields(line), " "), " --") // its hashes
		if mistyped.MatchString(line) && !p.has(line) {
			return false, p.problem(file, number, `found %s, want a name with versions, such as "httpx==0.28.1"`, jsondoc.Describe(line))
		}
		p.noteChoices(line)
		return constraint || p.add(file, line, false), nil
	}
	value := strings.Trim(match[2], `"'`)
	target, isPath := localPath(value)
	if !path.IsAbs(target) {
		target = path.Join(path.Dir(file), target)
	}
	switch name := match[1]; name {
	case "-r", "--requirement", "-c", "--constraint":
		if !isPath {
			p.wanted, p.unconfinable = true, "requirements from a URL"
		} else if filepath.IsLocal(target) && !p.has(target) {
			return false, p.problem(file, number, `%q is not among the plugin's files: add it, or take it out of "ignore"`, target)
		} else {
			err = p.readRequirements(target, constraint || strings.HasPrefix(strings.TrimLeft(name, "-"), "c"))
		}
	case "-e", "--editable":
		return p.add(file, value, true), nil
	case "-i", "--index-url", "--extra-index-url", "-f", "--find-links":
		if p.ownIndex = p.ownIndex || name == "-i" || name == "--index-url"; isPath {
			p.use(target, false)
		}
	case "--no-index":
		p.ownIndex = true
	}
	return true, err
}

// noteChoices takes in a requirement's extras, and whether its versions hold only under a marker.
func (p *python) noteChoices(text string) {
	if match := requirement.FindStringSubmatch(text); match != nil && match[3] != "" && match[4] != "" {
		p.conditional = append(p.conditional, pythonNeed("", match[1], strings.TrimSpace(match[3])))
	}
	if match := extras.FindStringSubmatch(text); match != nil {
		p.extras[normalName(match[1])] = match[2]
	}
}

// add takes in one requirement, and reports whether the installer is to get it as written.
func (p *python) add(file, text string, editable bool) (keep bool) {
	location := text
	if match := requirement.FindStringSubmatch(text); match != nil && !editable && !archive.MatchString(match[1]) {
		if normalName(match[1]) == sdkName {
			return false
		}
		if match[4] == "" { // only Python can tell whether a marker holds
			p.declared = append(p.declared, pythonNeed(file, match[1], strings.TrimSpace(match[3])))
		}
		location = match[2]
	}
	target, isPath := localPath(afterPath.ReplaceAllString(location, ""))
	if isPath && p.isSDK(target) {
		return false
	}
	if p.wanted = true; path.Clean(location) == "." && location != "" && p.has(pyprojectFile) {
		p.installsProject = true
		return false
	}
	if isPath {
		p.use(target, editable)
	}
	return true
}

// isSDK reports whether a path is that of this product's clone, which need not exist on a host.
func (p *python) isSDK(target string) bool {
	if !strings.HasSuffix(path.Clean(target), "/sdk/python") {
		return false
	}
	_, missing := os.Stat(p.shown(target))
	_, other := os.Stat(filepath.Join(p.shown(target), sdkName))
	return missing != nil || other == nil
}

// localPath returns the path that a location names, unless that is on the network.
func localPath(location string) (string, bool) {
	location = strings.Replace(strings.TrimPrefix(location, "git+"), "file:///${PROJECT_ROOT}", "file:.", 1)
	if rest, ok := strings.CutPrefix(location, "file:"); ok {
		unescaped, _ := url.PathUnescape(strings.TrimPrefix(strings.TrimPrefix(rest, "//localhost"), "//"))
		if dir, _, hasRef := strings.Cut(path.Base(unescaped), "@"); hasRef { // of a repository
			unescaped = path.Join(path.Dir(unescaped), dir)
		}
		return cmp.Or(unescaped, rest), true
	}
	return location, location != "" && !strings.ContainsAny(location, ":$")
}

func pythonNeed(file, name, versions string) need {
	return need{file, normalName(name), versions, func(version string) bool {
		// A local version, as in 2.1+cpu, meets what its public one does.
		public, _, _ := strings.Cut(version, "+")
		allowed, rangeErr := pep440.NewSpecifiers(versions)
		return rangeErr != nil || slices.ContainsFunc([]string{version, public}, func(text string) bool {
			parsed, err := pep440.Parse(text)
			return err != nil || allowed.Check(parsed)
		})
	}}
}
