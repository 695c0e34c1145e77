package mcpclient

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestInstructionSkill(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Write("plugins/haiku/SKILL.md", "---\nname: haiku\ndescription: Writes a haiku\n---\nCount the syllables.\n")
	h.Write("plugins/haiku/references/seasons.md", "Frogs mean spring.\n")
	h.Start()
	c := connect(t, h, way{revision: oldRevision})
	rig.Contains(t, c.do("listTools", nil, nil), `"haiku__haiku"`, "Writes a haiku")
	rig.Contains(t, c.call("haiku__haiku", nil).Content[0].Text, "Count the syllables.", "references/seasons.md")
	rig.Contains(t, c.call("haiku__haiku", M{"file": "references/seasons.md"}).Content[0].Text, "Frogs mean spring.")
}
