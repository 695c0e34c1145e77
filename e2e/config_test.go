package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestConfigChangeWithoutOnReloadReplacesTheProcess(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Stateful: true})
	old := h.Info("a")
	rig.Equal(t, "default ttl", old.Config["ttl"], 300.0)

	h.Write("plugins/a/config.json", `{"ttl": 600}`)
	h.Configured("a", "ttl", 600)
	h.Ended(old.PID)
	rig.Equal(t, "stack", h.Serving("a", "1.0.0").Stack(), nil)
}

func TestRunningCallKeepsItsConfig(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Live: true})
	call := h.Hold("a", "call")
	h.Write("plugins/a/config.json", `{"ttl": 600}`)
	h.Configured("a", "ttl", 600)
	h.Open("call")
	rig.Equal(t, "ttl", call.Wait().Info().Config["ttl"], 300.0)
}

func TestRefusedConfigStaysRefusedOverARestart(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]struct{ config, reason string }{
		"by the schema": {`{"ttl": 10}`, "ttl"},
		"by on_reload":  {`{"ttl": 700, "refuse": true}`, "this config will not do"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.Start(t, rig.Plugin{Name: "a", Live: true})
			h.Write("plugins/a/config.json", `{"ttl": 600}`)
			h.Configured("a", "ttl", 600)

			h.Write("plugins/a/config.json", bad.config)
			h.Refused("a", bad.reason)
			rig.Equal(t, "config", h.Info("a").Config, rig.M{"ttl": 600.0})
			h.Restart()
			h.Refused("a", bad.reason)
			rig.Equal(t, "config after a restart", h.Info("a").Config, rig.M{"ttl": 600.0})
		})
	}
}

func TestConfigOverHTTP(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Live: true})
	h.Do("PUT", "/v1/plugins/a/config", rig.M{"ttl": 600}).OK()
	rig.Equal(t, "ttl", h.Info("a").Config["ttl"], 600.0)

	h.Do("PUT", "/v1/plugins/a/config", rig.M{"ttl": 10}).Fails("invalid", "ttl")
	rig.Contains(t, h.Read("plugins/a/config.json"), "600")
	rig.Contains(t, h.Do("GET", "/v1/plugins/a/config", nil).Body, "600")
}

func TestSecretsAppearInNoOutput(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-battery"
	h := rig.New(t, rig.Plugin{Name: "a", Config: `{"key": "${env:WEATHER_KEY}"}`, Code: `
def crash(ctx, args):
    ctx.log.info("using " + ctx.config["key"])
    raise RuntimeError("rejected " + ctx.config["key"])`})
	h.Env = append(h.Env, "WEATHER_KEY="+secret)
	h.Start()
	rig.Equal(t, "the key that the plugin sees", h.Info("a").Config["key"], secret)

	fault := h.Call("a/crash", nil).Fails("plugin_fault", "rejected")
	h.Until("the line is logged", func() bool { return strings.Contains(h.CLI("logs", "a"), "using") })
	for name, text := range map[string]string{
		"the error":        fault.Message,
		"the config":       h.Do("GET", "/v1/plugins/a/config", nil).Body,
		"the status":       h.CLI("show", "a"),
		"the plugin's log": h.CLI("logs", "a"),
		"the host's log":   h.Log(),
	} {
		if strings.Contains(text, secret) {
			t.Errorf("%s shows the secret:\n%s", name, text)
		}
	}
}

func TestSettingsApplyLive(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"})
	h.Set("plugins.disabled", []string{"a"})
	h.InState("a", "disabled")

	h.Write("config.yaml", "plugins: {disabeld: []}")
	h.Until("the bad edit is reported", func() bool { return strings.Contains(h.Log(), "disabeld") })
	rig.Equal(t, "state after a bad edit", h.Status("a").State, "disabled")

	h.Set("plugins.disabled", []string{})
	h.Serving("a", "1.0.0")
}
