package skill

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/manifest"
)

// A skill of a Claude Code plugin shares files with the rest of the plugin. It gives out only
// those that it names, since the folder may also hold a server's keys.

// maxLinkedFiles bounds the search.
const maxLinkedFiles = 2000

// link matches the target of a Markdown link, or else a word that has a "/" or ends in ".md".
var link = regexp.MustCompile(`\]\(<?([^()<>\n"]+)|((?:\$\{?CLAUDE_\w+\}?"?)?[\pL\pN_.%/-]*(?:/[\pL\pN_.%/-]*|\.md\b))`)

// followLinks returns, sorted, the files outside the skill's folder that its Markdown files name, and those that these name.
func (s *skill) followLinks() []string {
	queue, found := filesBelow(s.dir, maxLinkedFiles), map[string]bool{}
	seen := map[string]bool{} // the places that were looked at
	for i := 0; i < len(queue) && len(found) < maxLinkedFiles; i++ {
		for _, place := range s.linksIn(queue[i]) {
			if seen[place] {
				continue
			}
			seen[place] = true
			for _, file := range s.filesAt(place) {
				if file != "" && !found[file] && !realpath.Within(file, s.dir) && file != filepath.Join(s.root, manifest.ConfigFileName) {
					found[file], queue = true, append(queue, file)
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// linksIn returns the places that the links in a file may mean.
func (s *skill) linksIn(file string) (places []string) {
	if filepath.Ext(file) != ".md" || publicFile(s.dir, file) == "" && publicFile(s.root, file) == "" {
		return nil
	}
	source, _ := jsondoc.ReadFile(file) // what cannot be read links to nothing
	text, _ := jsondoc.Text(source)
	for _, match := range link.FindAllStringSubmatch(string(text), -1) {
		written := strings.TrimSpace(match[1]) + strings.TrimRight(match[2], ".")
		// A folder's bare name, as in "edit the files in src/", is seldom one of the plugin.
		if isAnchored := strings.ContainsAny(written[:min(len(written), 1)], "$."); isAnchored || match[1] != "" || filepath.Ext(written) != "" {
			places = append(places, s.places(written, filepath.Dir(file))...)
		}
	}
	return places
}

// filesAt returns the file at a place, or those below a folder that is not around the skill.
func (s *skill) filesAt(place string) []string {
	info, err := os.Stat(place)
	if err != nil {
		return nil
	}
	if dir := public(s.root, place); info.IsDir() && dir != "" && !realpath.Within(s.dir, dir) {
		return filesBelow(dir, maxLinkedFiles)
	}
	return []string{publicFile(s.root, place)}
}

var anchor = regexp.MustCompile(`^\$\{?CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}?"?/`)

// places returns what a path in a file of the folder from may mean, the likeliest first.
func (s *skill) places(written, from string) (places []string) {
	bases := []string{from, s.dir, s.root}
	if inSource, ok := strings.CutPrefix(written, s.sourceDir+"/"); ok { // as the instructions have it
		written, bases = inSource, []string{s.root}
	} else if found := anchor.FindStringSubmatch(written); found != nil {
		written, bases = written[len(found[0]):], []string{map[string]string{"PLUGIN_ROOT": s.root, "SKILL_DIR": s.dir}[found[1]]}
	}
	asURL, _, _ := strings.Cut(written, "#")
	asURL, _ = url.PathUnescape(asURL)
	for _, base := range slices.Compact(bases) {
		for _, name := range slices.Compact([]string{written, asURL}) {
			if place := filepath.Join(base, name); name != "" && !filepath.IsAbs(name) && realpath.Within(place, s.root) {
				places = append(places, place)
			}
		}
	}
	return places
}
