package conformance

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
)

func TestThePluginOfTheProtocolPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	find := func(pattern string) [][]string {
		return regexp.MustCompile(pattern).FindAllStringSubmatch(string(page), -1)
	}
	files := map[string]string{}
	for _, block := range find("(?s)`plugins/shout/([\\w.]+)`:\n\n```\\w+\n(.*?)```") {
		files[block[1]] = block[2]
	}
	r := newRig(t, runtime{needs: "jq"}, files)
	r.equal(r.result(r.host.CallTool(r.ctx, "shout", object{"text": "hi"})), "HI")
	_, err = r.host.CallTool(r.ctx, "shout", object{"text": "fire"})
	r.failed(err, host.Denied, "shout", "not in here")

	said := map[string]string{}
	for _, line := range find(`(?m)^([<>]) (.*\n)`) {
		said[line[1]] += line[2]
	}
	script := exec.CommandContext(r.ctx, "sh", "plugin.sh")
	script.Dir, script.Stdin = r.dir, strings.NewReader(said[">"])
	replies, err := script.Output()
	r.must(err)
	r.contains(said["<"], `"HI"`)
	r.equal(string(replies), said["<"])
}
