package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestDataDirIsExpandedAndItsLookalikesDrawWarnings(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	server, err := os.ReadFile(rig.Root() + "/e2e/mcpplugin/testdata/server.py")
	must(t, err)
	put := func(name string, fields rig.M) {
		fields["name"], fields["version"] = name, "1.0.0"
		manifest, err := json.Marshal(fields)
		must(t, err)
		h.Write("plugins/"+name+"/manifest.json", string(manifest))
		h.Write("plugins/"+name+"/server.py", string(server))
	}
	put("server", rig.M{
		"mcp": rig.M{"command": rig.Need(t, "python3"), "cwd": "${data_dir}", "args": []string{
			h.Path("plugins/server/server.py"), "--db=${data_dir}/a.db", "$${data_dir}", "${DB}",
		}},
		"env": rig.M{"DB": "${data_dir}/b.db"},
	})
	put("script", rig.M{
		"command": []string{"sh", "-c", `echo "${HOME} ${DATA_DIR}" >"$0/home"; exec sh plugin.sh`, "${data_dir}"},
		"env":     rig.M{"DATA_DIR": "${data_dir}"},
	})
	shell, err := os.ReadFile(rig.Fixture("shell") + "/plugin.sh")
	must(t, err)
	h.Write("plugins/script/plugin.sh", string(shell))
	slips := []string{"${PLUGIN_DATA}", "${datadir}", "${DATA_DIR}", "${CLAUDE_PLUGIN_ROOT}", "${config:key}", "${env.KEY}", "${HOME}"}
	put("slips", rig.M{"mcp": rig.M{"command": "python3", "args": append([]string{"server.py"}, slips...)}})
	h.Write("plugins/slips/config.json", `{"db": {"path": "${data_dir}/c.db"}}`)
	put("unread", rig.M{"enabled": false, "command": []string{"sh", "-c", "run ${config.key} ${PLUGIN_DATA}"}})
	put("guard", rig.M{"enabled": false, "command": []string{"true"}, "events": []rig.M{{"name": "pre_tool_call", "guard": true, "tools": []string{"sevrer/*"}}}})
	h.Start()

	h.Serving("server", "1.0.0")
	data := h.Path(".plughost/data/server")
	rig.Contains(t, h.Call("server/about", nil).Body, `"--db=`+data+`/a.db"`, `"${data_dir}"`, `"`+data+`/b.db"`)
	h.Write(".plughost/data/server/here", "in its working directory")
	rig.Contains(t, h.Call("server/read", rig.M{"path": "here"}).Body, "in its working directory")
	h.Serving("script", "1.0.0")
	rig.Equal(t, "the shell's variables", h.Read(".plughost/data/script/home"), os.Getenv("HOME")+" "+h.Path(".plughost/data/script")+"\n")

	var report struct {
		Plugins []struct {
			Name     string
			Warnings []string
		}
	}
	must(t, json.Unmarshal([]byte(h.CLI("check", "--json")), &report))
	warnings := map[string]string{}
	for _, p := range report.Plugins {
		warnings[p.Name] = strings.Join(p.Warnings, "\n")
	}
	rig.Equal(t, "warnings about what is right", warnings["server"]+warnings["script"], "")
	rig.Contains(t, warnings["unread"], "command[2]", "${config.key}", `in "env"`, "${PLUGIN_DATA}")
	rig.Contains(t, warnings["guard"], `did you mean "server"?`)
	h.Serving("slips", "1.0.0")
	for _, text := range []string{warnings["slips"], h.CLI("logs", "slips")} {
		rig.Contains(t, text, append(slips, "manifest.json:1: mcp.args[1]", "write ${data_dir}", "write ${env:HOME}", "config.json: db.path")...)
	}
}
