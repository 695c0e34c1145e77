package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// Plugin describes a variant of the probe, testdata/plugins/probe: a Python
// plugin that takes notes of what happens to it and waits at gates.
type Plugin struct {
	Name     string
	Version  string // default 1.0.0
	Folder   string // below plugins/; default Name
	Needs    M      // dependencies
	Manifest M      // further manifest fields
	Tools    []M    // tools besides the probe's own
	Config   string // config.json; none if empty
	Code     string // appended to plugin.py, so it can redefine any handler
	Stateful bool   // has on_unload, which hands over the count of calls
	Live     bool   // has on_reload, which refuses a config with "refuse"
}

// At returns p with another version.
func (p Plugin) At(version string) Plugin {
	p.Version = version
	return p
}

// With returns p with more code.
func (p Plugin) With(code string) Plugin {
	p.Code += "\n" + code
	return p
}

// Noting returns p with a hook that runs before all others, and notes "sees EVENT".
// The note shows that a call or an event has reached the host.
func (p Plugin) Noting(event string, tools ...string) Plugin {
	hook := M{"name": event, "priority": 1000}
	if tools != nil {
		hook["tools"] = tools
	}
	manifest := M{"events": []M{hook}}
	maps.Copy(manifest, p.Manifest)
	p.Manifest = manifest
	return p.With(fmt.Sprintf(`def %s(ctx, event): note("sees %[1]s")`, event))
}

// Info is the result of the probe's tools `info` and `hold`.
type Info struct {
	Version      string // as written in the code, not the manifest
	PID          int
	Config       M
	Count        int    // finished calls, those handed over included
	StateVersion string `json:"state_version"`
}

// Info calls a probe's `info` tool.
func (h *Host) Info(name string) (info Info) {
	h.t.Helper()
	h.Call(name+"/info", nil).Result(&info)
	return info
}

// Fixture returns the path of a plugin folder in testdata.
func Fixture(name string) string { return filepath.Join(Root(), "testdata", "plugins", name) }

// Install copies a fixture to plugins/ as it is.
func (h *Host) Install(fixture string) {
	h.t.Helper()
	draft := h.scratch()
	h.must(os.CopyFS(draft, os.DirFS(Fixture(fixture))))
	h.place(draft, fixture)
}

// Put replaces each plugin's whole folder, so that its files change together.
func (h *Host) Put(plugins ...Plugin) {
	h.t.Helper()
	for _, p := range plugins {
		h.PutFiles(cmp.Or(p.Folder, p.Name), h.Files(p))
	}
}

// PutFiles replaces a folder below plugins/ by one with these files.
func (h *Host) PutFiles(folder string, files map[string]string) {
	h.t.Helper()
	draft := h.scratch()
	for name, text := range files {
		h.must(os.MkdirAll(filepath.Dir(filepath.Join(draft, name)), 0o755))
		h.must(os.WriteFile(filepath.Join(draft, name), []byte(text), 0o644))
	}
	h.place(draft, folder)
}

// Upgrade puts each version of p in turn, and waits until it serves.
func (h *Host) Upgrade(p Plugin, versions ...string) {
	h.t.Helper()
	for _, version := range versions {
		h.Put(p.At(version))
		h.Serving(p.Name, version)
	}
}

func (h *Host) place(draft, folder string) {
	h.t.Helper()
	name := filepath.Join("plugins", folder)
	h.must(os.MkdirAll(filepath.Dir(h.Path(name)), 0o755))
	h.Remove(name)
	h.must(os.Rename(draft, h.Path(name)))
}

// Files returns the text of each file in p's folder.
func (h *Host) Files(p Plugin) map[string]string {
	h.t.Helper()
	Need(h.t, "python3")
	p.Version = cmp.Or(p.Version, "1.0.0")
	files := map[string]string{"manifest.json": h.probeManifest(p), "plugin.py": h.probeCode(p)}
	if p.Config != "" {
		files["config.json"] = p.Config
	}
	return files
}

func (h *Host) probeManifest(p Plugin) string {
	h.t.Helper()
	text, err := os.ReadFile(filepath.Join(Fixture("probe"), "manifest.json"))
	h.must(err)
	var fields M
	h.must(json.Unmarshal(text, &fields))
	fields["name"], fields["version"] = p.Name, p.Version
	for _, tool := range p.Tools {
		fields["tools"] = append(fields["tools"].([]any), tool)
	}
	if p.Needs != nil {
		fields["dependencies"] = p.Needs
	}
	maps.Copy(fields, p.Manifest)
	text, err = json.MarshalIndent(fields, "", "  ")
	h.must(err)
	return string(text)
}

func (h *Host) probeCode(p Plugin) string {
	h.t.Helper()
	text, err := os.ReadFile(filepath.Join(Fixture("probe"), "plugin.py"))
	h.must(err)
	code := fmt.Sprintf("%s\nNAME, VERSION, STAGE = %q, %q, %q\n", text, p.Name, p.Version, h.Path("stage"))
	if strings.Contains(p.Code, "Path") || strings.Contains(p.Code, "STAGE") { // pathlib is slow to import
		code += "from pathlib import Path\nSTAGE = Path(STAGE)\n"
	}
	if p.Stateful {
		code += "on_unload = hand_over\n"
	}
	if p.Live {
		code += "on_reload = take_config\n"
	}
	return code + p.Code + "\n"
}

const notesFile = "stage/notes"

// Notes returns those of the probes' notes that contain part, oldest first.
// A note reads "NAME VERSION TEXT", such as "a 1.0.0 on_load".
func (h *Host) Notes(part string) (notes []string) {
	h.t.Helper()
	for note := range strings.SplitSeq(h.Read(notesFile), "\n") {
		if note != "" && strings.Contains(note, part) {
			notes = append(notes, note)
		}
	}
	return notes
}

// Noted waits for a note that contains part.
func (h *Host) Noted(part string) {
	h.t.Helper()
	h.Until(fmt.Sprintf("a probe notes %q", part), func() bool { return len(h.Notes(part)) > 0 })
}

// Hold starts a call of a probe that runs until the gate is opened, and returns
// once it is running.
func (h *Host) Hold(name, gate string) *Pending {
	h.t.Helper()
	call := h.Begin(name+"/hold", M{"gate": gate})
	h.Reached(gate)
	return call
}

// Reached waits until a probe stands at the gate.
func (h *Host) Reached(gate string) {
	h.t.Helper()
	h.Noted("waits at " + gate)
}

// Open lets probes through the gate, now and from now on. "all" opens every gate.
func (h *Host) Open(gate string) {
	h.t.Helper()
	h.Write("stage/"+gate+".open", "")
}
