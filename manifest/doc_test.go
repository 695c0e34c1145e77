package manifest_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/depgraph"
)

func manual(t *testing.T) string {
	page, err := os.ReadFile("../docs/manifest.md")
	check(t, err)
	return string(page)
}

// The page has one manifest, and then configs, each followed by its outcome.
func TestDocumentedExamples(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)\n```").FindAllStringSubmatch(manual(t), -1)
	if len(blocks) < 3 || len(blocks)%2 == 0 {
		t.Fatalf("found %d examples", len(blocks))
	}
	m, err := read(t, blocks[0][1])
	check(t, err)
	for i := 1; i < len(blocks); i += 2 {
		config, err := m.ParseConfig("config.json", []byte(blocks[i][1]), func(string) (string, bool) { return "key", true })
		if err != nil {
			expect(t, err, blocks[i+1][1])
		} else {
			expect(t, string(config.Redacted), blocks[i+1][1])
		}
	}
}

func TestDocumentedRanges(t *testing.T) {
	_, section, _ := strings.Cut(manual(t), "| Range |")
	table, _, _ := strings.Cut(section, "\n\n")
	for _, row := range strings.Split(table, "\n")[2:] {
		cells := strings.Split(strings.NewReplacer("`", "", ",", "").Replace(row), "|")
		versions, err := depgraph.ParseRange(cells[1])
		check(t, err)
		for allowed, cell := range map[bool]string{true: cells[2], false: cells[3]} {
			for _, text := range strings.Fields(cell) {
				version, err := depgraph.ParseVersion(text)
				check(t, err)
				if versions.Allows(version) != allowed {
					t.Errorf("%s allows %s: not %v", versions, version, allowed)
				}
			}
		}
	}
}
