package manifest_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/manifest"
)

func manual(t testing.TB) string {
	page, err := os.ReadFile("../docs/manifest.md")
	check(t, err)
	return string(page)
}

func examples(t testing.TB) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)\n```").FindAllStringSubmatch(manual(t), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// Each config on the page is followed by its outcome, and belongs to the last
// manifest before it that has presets, or else to the first.
func TestDocumentedExamples(t *testing.T) {
	blocks, configs := examples(t), 0
	var owner *manifest.Manifest
	for i := 0; i < len(blocks); i++ {
		if strings.HasPrefix(blocks[i], "// "+manifest.FileName) {
			m, err := read(t, blocks[i])
			check(t, err)
			if owner == nil || strings.Contains(blocks[i], `"presets"`) {
				owner = m
			}
			continue
		}
		config, err := owner.ParseConfig("config.json", []byte(blocks[i]), func(string) (string, bool) { return "key", true })
		i, configs = i+1, configs+1
		if err != nil {
			expect(t, err, blocks[i])
		} else {
			expect(t, string(config.Redacted), blocks[i])
		}
	}
	if configs == 0 {
		t.Fatal("found no examples")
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
