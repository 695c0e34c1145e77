package e2e

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(rig.Root(), name))
	must(t, err)
	return string(text)
}

// TestReadmeWalkThrough follows the README beside the example plugins, as in a
// fresh clone. A block that comes after "`PATH`:" is saved to that path, and a
// console block is run and must print exactly what it shows.
func TestReadmeWalkThrough(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	h.Remove("config.yaml")
	must(t, os.CopyFS(h.Path("plugins"), os.DirFS(filepath.Join(rig.Root(), "plugins"))))
	h.Start()

	blocks := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n")
	commands, justSaved := 0, false
	for _, block := range blocks.FindAllStringSubmatch(readPage(t, "README.md"), -1) {
		file, language, text := block[1], block[2], block[3]
		switch {
		case language == "console":
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(text, -1)[1:] {
				command, want, _ := strings.Cut(step, "\n")
				expectOutput(t, h, command, want, justSaved)
				commands, justSaved = commands+1, strings.Contains(command, "> plugins/")
			}
		case file != "":
			h.Write(file, text)
			justSaved = true
		}
	}
	if commands == 0 {
		t.Error("found no commands in the README")
	}
}

// expectOutput runs a command once. Just after a save it keeps trying, since
// the change takes a moment.
func expectOutput(t *testing.T, h *rig.Host, command, want string, justSaved bool) {
	t.Helper()
	var got string
	defer func() { t.Logf("$ %s\n%s", command, got) }()
	h.Until("the output is\n"+want, func() bool {
		got = h.Exec("sh", "-c", command).Text()
		return got == want || !justSaved
	})
	rig.Equal(t, command, got, want)
}

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	files, err := rig.Sources()
	must(t, err)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	links := regexp.MustCompile(`\]\(([^):\s]+)\)`)
	for _, page := range files {
		if path.Ext(page) != ".md" || strings.Contains(page, "node_modules/") {
			continue
		}
		if path.Dir(page) == "docs" && !strings.Contains(readPage(t, "README.md"), "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
		for _, link := range links.FindAllStringSubmatch(code.ReplaceAllString(readPage(t, page), ""), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join(rig.Root(), target)); err != nil || !filepath.IsLocal(target) {
				t.Errorf("%s links to %s, which is not in the repository", page, link[1])
			} else if anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
				t.Errorf("%s links to %s, but there is no such heading", page, link[1])
			}
		}
	}
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}
