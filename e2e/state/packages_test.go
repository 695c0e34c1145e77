package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// managers has a scribe run the real pip and npm, on packages that it makes itself.
const managers = `
import base64, hashlib, importlib.util, io, subprocess, sys, tarfile, tempfile, venv, zipfile
def pip(version, target):
    with tempfile.TemporaryDirectory() as scratch:
        wheel, info = f"{scratch}/six-{version}-py3-none-any.whl", f"six-{version}.dist-info/"
        with zipfile.ZipFile(wheel, "w") as z:
            z.writestr("six/__init__.py", version)
            z.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: six\nVersion: {version}\n")
            z.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            digest = base64.urlsafe_b64encode(hashlib.sha256(version.encode()).digest()).decode().rstrip("=")
            z.writestr(info + "RECORD", f"six/__init__.py,sha256={digest},{len(version)}\n")
        python = sys.executable
        if not importlib.util.find_spec("pip"):
            venv.create(scratch + "/venv", with_pip=True)
            python = scratch + "/venv/bin/python"
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-index", "--upgrade", "--target", target, wheel], check=True)
def npm(name, version):
    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(f"{scratch}/p.tgz", "w:gz") as tar:
            for path, text in {"package.json": '{"name": "%s", "version": "%s.0.0"}' % (name, version), "index.js": version}.items():
                entry = tarfile.TarInfo("package/" + path)
                entry.size = len(text)
                tar.addfile(entry, io.BytesIO(text.encode()))
        subprocess.run(["npm", "install", "--silent", "--offline", "--no-audit", "--cache", scratch, f"{scratch}/p.tgz"], check=True)
`

// syncs does to a virtual environment what uv does.
const syncs = `
import base64, hashlib
def sync(venv, version):
    site = venv + "/lib/python3/site-packages/"
    for old in Path(site).glob("*.dist-info"):
        shutil.rmtree(old)
    put(venv + "/pyvenv.cfg", "home = /usr/bin"); put(venv + "/.lock", ""); put("uv.lock", version)
    digest = base64.urlsafe_b64encode(hashlib.sha256(version.encode()).digest()).decode().rstrip("=")
    put(site + "six.py", version)
    put(site + f"six-{version}.dist-info/RECORD", f"six.py,sha256={digest},1\n")
`

func TestWhatUvInstallsBelongsToTheVersion(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a").With(syncs)
	const (
		site = "env/lib/python3/site-packages/"
		read = `result = get("uv.lock"), get("` + site + `six.py"), sorted(os.listdir("` + site + `")), os.path.exists("made")`
	)
	shipped := files{"uv.lock": "1", "env/pyvenv.cfg": "", site + "six.py": "1", site + "six-1.dist-info/RECORD": "six.py,,1\n"}
	shipScribe(t, h, a, "1.0.0", shipped)
	shipScribe(t, h, a, "2.0.0", shipped)
	do(h, "a", `sync("env", "2"); sync("made", "2")`)
	rig.Equal(t, "what it has written", fmt.Sprint(statusOf(h, "a").Written), "[]")
	do(h, "a", `put("`+site+`notes", "kept")`)
	rig.Equal(t, "what it has written then", fmt.Sprint(statusOf(h, "a").Written), "["+site+"notes]")

	h.CLI("rollback", "a")
	rig.Equal(t, "the old version's packages", do(h, "a", read), "('1', '1', ['notes', 'six-1.dist-info', 'six.py'], False)")
	h.CLI("reload", "a")
	const second = "('2', '2', ['notes', 'six-2.dist-info', 'six.py'], True)"
	rig.Equal(t, "the new version's packages", do(h, "a", read), second)

	ship(t, h, "a", files(h.Files(a.At("3.0.0").With("raise SystemExit('no start')"))).with(files{"uv.lock": "3"}))
	h.Refused("a", "no start")
	rig.Equal(t, "its packages after a start that failed", do(h, "a", read), second)
	rig.Equal(t, "what is set aside", len(setAside(t, h, "a")), 0)
}

func TestWhatPipAndNpmInstallBelongsToTheVersion(t *testing.T) {
	t.Parallel()
	rig.Need(t, "npm")
	h, a := rig.Start(t), scribe("a").With(managers)
	a.Manifest = M{"timeout": "2m"}
	const read = `result = " ".join(map(get, ["vendor/six/__init__.py", "node_modules/p/index.js", "node_modules/p/graph", "package.json"]))`
	shipped := files{"package.json": "{}", "node_modules/p/index.js": "1", "node_modules/p/package.json": `{"name": "p", "version": "1.0.0"}`}
	shipScribe(t, h, a, "1.0.0", shipped)
	shipScribe(t, h, a, "2.0.0", shipped)
	do(h, "a", `pip("2", "vendor"); npm("p", "2")`)
	rig.Equal(t, "what it has written", fmt.Sprint(statusOf(h, "a").Written), "[]")
	h.CLI("rollback", "a")
	rig.Equal(t, "the old version's packages", do(h, "a", read), "- 1 - {}")

	// npm would empty the package's folder at the next start, so it stays with the data.
	h.CLI("reload", "a")
	do(h, "a", `npm("p", "3"); put("node_modules/p/graph", "kept")`)
	h.Restart()
	do(h, "a", `os.utime("node_modules/.package-lock.json")`)
	rig.Equal(t, "what it has written then", fmt.Sprint(statusOf(h, "a").Written), "[node_modules/p/graph]")
	rig.Contains(t, h.CLI("rollback", "a"), "keeps data among them: node_modules.")
	rig.Equal(t, "the packages with data", do(h, "a", read), "- 3 kept {}")
}

func TestRollbackNamesTheWritesThatChangeTheVersion(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a")
	shipped := files{"lib/util.py": "", "seeds/one": "", "seeds/two": ""}
	shipScribe(t, h, a, "1.0.0", shipped)
	do(h, "a", `put("memory.json", "graph"); put("notes", "")`)
	shipScribe(t, h, a, "2.0.0", shipped)
	do(h, "a", `os.rename("memory.json", "memory.jsonl"); put("lib/util.py", "# new"); shutil.rmtree("seeds")`)
	rig.Equal(t, "what it has written", strings.Join(statusOf(h, "a").Written, ", "), "lib/util.py, memory.jsonl, notes, seeds (deleted)")
	h.Restart()
	for _, text := range []string{h.CLI("rollback", "a"), fmt.Sprint(statusOf(h, "a").NotRestored)} {
		rig.Contains(t, text, "may not find its data: memory.json.", "that stays so: lib/util.py.")
	}
}
