package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// shell runs a script in the host's working folder.
func shell(t *testing.T, h *rig.Host, script string, args ...string) {
	t.Helper()
	if output := h.Exec("sh", append([]string{"-ec", script, "sh"}, args...)...); output.Exit != 0 {
		t.Fatalf("%s\n%s", script, output.Text())
	}
}

func writeFolder(h *rig.Host, dir string, p rig.Plugin) {
	for name, text := range h.Files(p) {
		h.Write(dir+"/"+name, text)
	}
}

func TestEveryEditorsWayOfSaving(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true, Config: "{}"}
	h := rig.Start(t, a)
	traffic := h.Traffic(1, "a/hold", nil)
	// Each script saves the file $1 with the text of ../../new.
	for i, save := range []struct{ editor, script string }{
		{"in place", `cat ../../new > $1`},
		{"cp -p, with the old time", `touch -r $1 ../../new; cp -p ../../new $1`},
		{"vim", `: > .$1.swp; : > 4913; rm 4913; mv $1 $1~; cat ../../new > $1; chmod 644 $1; rm $1~`},
		{"Emacs", `ln -s me@box.1 .#$1; cp $1 "#$1#"; mv $1 $1~; cat ../../new > $1; rm .#$1`},
		{"JetBrains", `cat ../../new > $1___jb_tmp___; mv $1 $1___jb_old___; mv $1___jb_tmp___ $1; rm $1___jb_old___`},
		{"GNOME", `cat ../../new > .goutputstream-A1B2C3; mv .goutputstream-A1B2C3 $1`},
		{"rsync", `cat ../../new > .$1.Xy12Zq; touch -r $1 .$1.Xy12Zq; mv .$1.Xy12Zq $1`},
		{"delete, then copy", `rm $1; sleep 0.1; cp ../../new $1`},
	} {
		t.Log(save.editor)
		saveAs := func(name, text string) {
			h.Write("new", text)
			shell(t, h, "cd plugins/a; "+save.script, name)
		}
		version := fmt.Sprintf("1.0.%d", i+1)
		saveAs("plugin.py", h.Files(a.At(version))["plugin.py"])
		h.Until("the new code serves", func() bool { return h.Info("a").Version == version })
		pid := h.Serving("a", "1.0.0").PID

		saveAs("config.json", fmt.Sprintf(`{"ttl": %d}`, 100+i))
		rig.Equal(t, "pid after a config edit", h.Configured("a", "ttl", 100+i).PID, pid)
		rig.Equal(t, "loads", len(h.Notes(version+" on_load")), 1)
	}
	traffic.Stop()
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			must(t, err)
			return encoded
		}
	}
	bom := func(text string) string { return "\ufeff" + crlf(text) }
	h := rig.Start(t)
	for name, encode := range map[string]func(string) string{
		"crlf": crlf, "bom": bom, "utf16le": utf16(unicode.LittleEndian), "utf16be": utf16(unicode.BigEndian),
	} {
		dir := "plugins/Meine Größen/" + name + " 天気 (1) #50%/"
		publish := func(version, city string) {
			files := h.Files(rig.Plugin{Name: name, Version: version})
			h.Write("next/plugin.py", bom(files["plugin.py"]))
			h.Write("next/manifest.json", encode("// für alle\n"+files["manifest.json"]))
			h.Write("next/config.json", encode(fmt.Sprintf("{\n  \"city\": %q, /* here */\n}\n", city)))
			h.Remove(dir)
			shell(t, h, `mkdir -p "$(dirname "$1")"; mv next "${1%/}"`, dir)
			h.Serving(name, version)
			rig.Equal(t, name+"'s city", h.Info(name).Config["city"], any(city))
		}
		publish("1.0.0", "São Paulo 🌦")
		publish("2.0.0", "東京")
		h.CLI("rollback", name)
		rig.Equal(t, name+"'s city after a rollback", h.Info(name).Config["city"], any("São Paulo 🌦"))
	}
	h.CLI("check")
}

func TestLinkedFolderIsFollowed(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true}
	h := rig.Start(t)
	writeFolder(h, "releases/1", a)
	shell(t, h, `ln -s 1 releases/current; ln -s ../releases/current plugins/a`)
	h.Serving("a", "1.0.0")

	writeFolder(h, "releases/2", a.At("2.0.0"))
	must(t, os.Symlink("2", h.Path("releases/next")))
	must(t, os.Rename(h.Path("releases/next"), h.Path("releases/current")))
	h.Serving("a", "2.0.0")

	h.Write("settings/a.json", `{"ttl": 100}`)
	must(t, os.Symlink("../../settings/a.json", h.Path("releases/2/config.json")))
	h.Configured("a", "ttl", 100)
	h.Write("settings/a.json", `{"ttl": 200}`)
	h.Configured("a", "ttl", 200)
}

func TestFolderCopiedInOrOver(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true, Code: `import lib.last`}
	h := rig.Start(t)
	copyIn := func(version, script string) {
		writeFolder(h, "source/a", a.At(version))
		for i := range 20 {
			h.Write(fmt.Sprintf("source/a/lib/part%d/data.txt", i), version)
		}
		h.Write("source/a/lib/last.py", "")
		shell(t, h, script)
		h.Until("the code of "+version+" serves", func() bool {
			return strings.Contains(h.Call("a/info", nil).Body, `"`+version+`"`) && h.Status("a").Version == version
		})
		h.Serving("a", version)
	}
	copyIn("1.0.0", `cp -R source/a plugins/`)
	traffic := h.Traffic(2, "a/hold", nil)
	copyIn("2.0.0", `cp -R source/a plugins/`)
	copyIn("3.0.0", `rm -r plugins/a; sleep 0.1; cp -R source/a plugins/`)
	copyIn("4.0.0", `rm -r plugins; sleep 0.1; cp -R source plugins`)
	copyIn("5.0.0", `cd source; tar cf - a | tar xf - -C ../plugins`)
	traffic.Stop()
}

func TestGitCheckout(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	a := rig.Plugin{Name: "a"}
	h := rig.New(t, a)
	h.Env = append(h.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	git := func(script string) { shell(t, h, "cd plugins; unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; "+script) }
	const commit = `git add -A; git -c user.name=test -c user.email=test@example.com commit -qm version`
	git(`git init -q; git checkout -qb old; ` + commit + `; git checkout -qb new`)
	h.Put(a.At("2.0.0"), rig.Plugin{Name: "b"})
	git(commit)
	h.Write("plugins/b/__pycache__/plugin.pyc", "keeps git from removing the folder")
	h.Start()

	git(`git checkout -q old`)
	h.Serving("a", "1.0.0")
	h.Await("b", "is gone", func(s rig.Status) bool { return s.Name == "" })
	git(`git checkout -q new`)
	h.Serving("a", "2.0.0")
	h.Serving("b", "1.0.0")
}

func TestPluginDirectoryAppearsLater(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Start("--plugins", "not/yet/there")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		writeFolder(h, "not/yet/there/a", rig.Plugin{Name: "a", Version: version})
		h.Serving("a", version)
		must(t, os.RemoveAll(h.Path("not")))
		h.Await("a", "is gone", func(s rig.Status) bool { return s.Name == "" })
	}
}
