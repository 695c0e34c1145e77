package dashboard_test

import (
	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

func showsAFleetThroughABalancer(b tab) {
	f := rig.NewFleet(b.T, 1)
	link := pgtest.NewProxy(b.T, f.Database)
	first, second := f.Hosts[0], f.Add()
	first.Env = append(first.Env, "TAX_KEY=only-on-the-first")
	second.Env = append(second.Env, "PLUGHOST_DATABASE="+link.URL)
	second.Put(rig.Plugin{Name: "local"})
	f.Start()
	direct := first.Afar(first.URL, f.Token)
	direct.Put(rig.Plugin{Name: "tax", Config: `{"key": "${env:TAX_KEY}"}`})
	direct.CLIFails("deploy", "plugins")

	b.signIn(f.Front())
	b.shows("tbody", "tax", "deployed")
	b.press("hosts")
	b.shows("h1", "1 host lags")
	b.shows("tbody tr:first-child", "host2", "TAX_KEY")
	b.shows(".alert", "Hosts lag", "host2")
	b.fitsAPhone()
	b.resize(1280, 900)

	b.visit("#/plugins/tax")
	b.press("Undeploy")
	b.shows("dialog", "It drops the deployed versions")
	b.pressIn("dialog", "Undeploy")
	b.shows("#toast", "tax is undeployed")

	b.signIn(second)
	link.Cut()
	b.shows(".alert", "host2 serves what it has")
	rig.Contains(b, second.Do("GET", "/v1/hosts", nil).String(), "200 ", `"problem"`, `"name":"host2"`)
	rig.Contains(b, second.Do("GET", "/metrics", nil).String(), "plughost_fleet_cut_off 1")
	b.press("hosts")
	b.shows("h1", "The other hosts are unknown")
	b.shows("tbody", "local", "on host2")

	direct.Put(rig.Plugin{Name: "tax", Manifest: rig.M{"config_schema": rig.M{"properties": rig.M{"key": rig.M{"type": "string"}}}}})
	direct.CLI("deploy", "plugins") // it waits until the second host is silent
	b.signIn(first)
	b.visit("#/plugins/tax/config")
	b.fill("[name=key]", "edited")
	b.press("Save")
	b.shows("#toast", "saved and in force. Nothing was heard from host2.")
}
