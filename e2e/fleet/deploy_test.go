package fleet

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/inspect"
)

// In the manual, a block after "`PATH`:" is saved to that path, and a console block must print what it shows.
func TestTheManualOfDeploying(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	h.Set("name", "web-1")
	h.Start()
	afar := h.Afar(h.URL, h.Token)
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "deploying.md"))
	rig.Equal(t, "the error", err, nil)
	// Digests and revisions vary, and so does what a slow host says on the way.
	varying := regexp.MustCompile(`(?m)\b[0-9a-f]{8}\b|\bready +\d+|^.* (following .*|proving +\S+:.*)\n`)
	blocks := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n")
	for _, block := range blocks.FindAllStringSubmatch(string(page), -1) {
		if file := block[1]; file != "" {
			afar.Write(file, block[3])
		} else if block[2] == "console" {
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[3], -1)[1:] {
				command, want, _ := strings.Cut(step, "\n")
				got := afar.Exec("sh", "-c", command+" 2>&1").Text()
				rig.Equal(t, command, varying.ReplaceAllString(got, ""), varying.ReplaceAllString(want, ""))
			}
		}
	}
	rig.Contains(t, h.CLI("journal"), "tax")
}

func TestMistakesInDeployingGetTheirFix(t *testing.T) {
	t.Parallel()
	tax := rig.Plugin{Name: "tax", Manifest: rig.M{"config_schema": rig.M{"properties": rig.M{"key": rig.M{"writeOnly": true}}}}}
	h := rig.Start(t, tax)
	afar := h.Afar(h.URL, h.Token)
	twin := tax
	twin.Folder = "twin"
	afar.Put(tax, twin)
	afar.Write("notes/plugin.py", "")
	for path, want := range map[string]string{
		"absent":                "absent: no such folder",
		"plugins/tax/plugin.py": "is a file; name the plugin's folder",
		"notes":                 "holds no plugin (a folder with a manifest.json",
		"plugins":               `plugins/tax and plugins/twin both hold a plugin named "tax"`,
	} {
		rig.Contains(t, afar.CLIFails("deploy", path), want)
	}
	rig.Contains(t, h.Afar(h.URL, h.Read(".plughost/call-token")).CLIFails("deploy", afar.Path("plugins/tax")), "needs the admin token")
	h.Do("POST", "/v1/deployments", rig.M{"plugins": []rig.M{}}).Fails("invalid", "at least one plugin")
	h.Do("POST", "/v1/deployments?stream=true", rig.M{"plugins": []rig.M{{"name": "tax", "digest": strings.Repeat("0", 64), "archive": "AAAA"}}}).Fails("invalid")
	rig.Contains(t, afar.CLIFails("undeploy", "tax"), "not deployed")

	afar.Put(tax.At("2.0.0").With("raise ValueError('no rates')"))
	refusal := afar.CLIFails("deploy", "plugins/tax")
	rig.Contains(t, refusal, "no rates", "(plugins/tax/plugin.py:")
	rig.Lacks(t, refusal, h.Dir)

	tax.Config = `{"key": "open-sesame"}`
	afar.Put(tax.At("2.0.0"))
	output := afar.Exec(rig.Program(t), "deploy", "plugins/tax", "--json")
	var deployment inspect.Deployment
	rig.Equal(t, "the error", json.Unmarshal([]byte(output.Stdout), &deployment), nil)
	rig.Equal(t, "the stage", deployment.Hosts[0].Stage, inspect.Serving)
	rig.Contains(t, output.Stderr, "plugins/tax/config.json: the database holds the secret in key in the clear")
	rig.Lacks(t, output.Text(), "open-sesame")

	rig.Contains(t, h.CLI("list"), "deployed; a save has no effect in "+h.Path("plugins/tax"))
	rig.Contains(t, afar.CLIFails("update", "tax"), "plughost update tax --plugins to-deploy\n  plughost deploy to-deploy/tax")
	h.Remove("plugins/tax")
	rig.Contains(t, h.CLIFails("update", "tax"), "tax is deployed, so the host has no folder to update")
	rig.Contains(t, afar.CLI("__complete", "undeploy", ""), "tax\n")
}

func TestCommandsTellWhichHostsTheyReach(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 2)
	f.Hosts[0].Put(rig.Plugin{Name: "own"})
	f.Hosts[0].Env = append(f.Hosts[0].Env, "TAX_KEY=only-on-the-first")
	f.Start()
	front, first := f.Front(), f.Hosts[0].Afar(f.Hosts[0].URL, f.Token)

	tax := rig.Plugin{Name: "tax"}
	front.Put(tax)
	rig.Contains(t, front.CLI("deploy", "plugins"), "tax 1.0.0 is deployed, and serves on 2 hosts.")
	rig.Lacks(t, front.CLI("disable", "tax"), "one host")
	output := front.Exec(rig.Program(t), "deploy", "plugins")
	rig.Contains(t, output.Text(), "but disabled", "tax is disabled on host1, host2")
	rig.Equal(t, "the exit code", output.Exit, 0)
	front.CLI("enable", "tax")

	tax.Config = `{"key": "${env:TAX_KEY}"}`
	first.Put(tax.At("2.0.0"))
	rig.Contains(t, first.CLIFails("deploy", "plugins/tax"), "serves on 1 of 2 hosts", "tax 2.0.0 is stuck on host2: ", "plugins/tax/config.json", "TAX_KEY")
	rig.Contains(t, front.CLI("hosts"), "lags: ", "TAX_KEY", "2.0.0", "1.0.0", "not deployed")
	front.Until("the alert and the metric tell of it", func() bool {
		return strings.Contains(first.CLI("list"), "serves on host2") &&
			strings.Contains(f.Hosts[1].Do("GET", "/metrics", nil).String(), `plughost_plugin_lagging{plugin="tax"} 1`)
	})

	rig.Contains(t, first.CLI("config", "own", "a=1"), "own is not deployed, so this holds on one host only: host1")
	rig.Contains(t, first.CLI("disable", "own"), "one host only: host1")
	rig.Contains(t, front.CLIFails("add", "npm:memory", "--name", "notes"), "one of a fleet", "plughost add 'npm:memory' --plugins to-deploy --name=notes\n")

	front.CLI("undeploy", "tax")
	rig.Lacks(t, front.CLI("hosts"), "tax")
}
