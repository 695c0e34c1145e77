package loader_test

import (
	"runtime"
	"strconv"
	"testing"
	"weak"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
)

func TestSpecNeedsNoOptionalField(t *testing.T) {
	needProgram(t, "python3")
	h := newHarness(t)
	dir := h.put("p", object{
		"entry":         "plugin.py",
		"config_schema": object{"properties": object{"key": object{"type": "string", "default": "hunter2", "writeOnly": true}}},
	}, layout{"plugin.py": `
import os
def on_load(ctx, state): ctx.add_tool("added", lambda ctx, args: 1)
def where(ctx, args): print("a line"); return str(ctx.data_dir)
def fail(ctx, args): raise ValueError(ctx.config["key"])`}, "where", "fail")
	p, err := h.Start(t.Context(), loader.Spec{Manifest: readFolder(t, dir, nil).Manifest, Digest: h.capture(dir), SourceDir: dir})
	noError(t, err)
	defer p.Close()
	_, err = invoke(p.Handlers[wire.OnLoad], wire.OnLoad, nil)
	noError(t, err)
	if got, want := mustCall(t, p, "where", nil), strconv.Quote(h.path("state/data/p")); got != want {
		t.Errorf("the data folder is %s, want %s", got, want)
	}
	_, err = callTool(p, "fail", nil)
	wantFailure(t, err, "[redacted]")
}

func TestThrowawayNeitherGetsNorKeepsWrites(t *testing.T) {
	h := newHarness(t)
	spec, err := h.prepare(h.putScript("p", "echo x >> runs; echo runs: $(cat runs) >&2\n"+greeting+"read _"))
	noError(t, err)
	for _, c := range []struct {
		throwaway bool
		want      string
	}{{false, "runs: x"}, {true, "runs: x"}, {false, "runs: x x"}} {
		var got string
		spec.Throwaway, spec.Log = c.throwaway, func(line wire.LogLine) { got = line.Message }
		p, err := h.Start(t.Context(), spec)
		noError(t, err)
		if p.Close(); got != c.want {
			t.Errorf("throwaway is %t: got %q, want %q", c.throwaway, got, c.want)
		}
	}
}

func TestReplacedInstanceIsNotKeptAlive(t *testing.T) {
	h := newHarness(t)
	spec, err := h.prepare(layout{"SKILL.md": "---\nname: p\ndescription: Plans\n---\nPlan."}.writeTo(t, h.path("plugins/p")))
	noError(t, err)
	spec.Replaces, err = h.Start(t.Context(), spec)
	noError(t, err)
	next, err := h.Start(t.Context(), spec)
	noError(t, err)
	defer next.Close()

	spec.Replaces.Close()
	replaced := weak.Make(spec.Replaces)
	spec.Replaces = nil
	if runtime.GC(); replaced.Value() != nil {
		t.Error("the new instance keeps the one that it replaced in memory")
	}
}
