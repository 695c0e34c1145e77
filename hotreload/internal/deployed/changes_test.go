package deployed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/plughost/plughost/internal/jsondoc"
)

func version(number string) Version {
	return Version{Digest: "digest of " + number, Version: number}
}

func TestWhatIsRolledBackStaysRejectedUntilItIsDeployedAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	var r *Record
	rejected := map[string]bool{}
	for step := range 2000 {
		c, before, shown := NewChange("", "", false), r, fmt.Sprint(r)
		switch {
		case r != nil && len(r.Stack) > 0 && random.IntN(3) == 0:
			at := random.IntN(len(r.Stack))
			for _, v := range r.Versions()[:at+1] {
				rejected[v.Digest] = true
			}
			r = r.RollBack(at, c)
		case r != nil && r.Pin != nil && random.IntN(3) == 0:
			r = r.LiftPin(c)
		default:
			r = r.Deploy(version(fmt.Sprint(random.IntN(8))), c)
		}
		delete(rejected, r.Current.Digest)
		if len(r.Rejected) != len(rejected) || slices.ContainsFunc(r.Rejected, func(digest string) bool { return !rejected[digest] }) {
			t.Fatalf("step %d: the record rejects %q, want %v", step, r.Rejected, rejected)
		}
		if len(r.Stack) > 3 || fmt.Sprint(before) != shown {
			t.Fatalf("step %d: the stack has %d versions, and the earlier record was %s and is %v", step, len(r.Stack), shown, before)
		}
	}
}

func TestADeploymentKeepsTheEditsOfAConfig(t *testing.T) {
	v := version("1")
	v.Shipped, v.Config = []byte(`{"rate": 19, "old": 1, "tls": {"on": false}}`), []byte(`{"rate": 20, "old": 1, "key": "k", "tls": {"on": true}}`)
	r := &Record{Current: v}
	for _, c := range []struct{ name, shipped, want string }{
		{"the same file", string(v.Shipped), string(v.Config)},
		{"as another editor saves it", "\ufeff{\r\n\"old\": 1, // kept\r\n\"rate\": 19, \"tls\": {\"on\": false},\r\n}", string(v.Config)},
		{"no file", "", string(v.Config)},
		{"other settings", `{"rate": 19, "new": 2, "tls": {"on": false, "ca": "x"}}`, `{"rate": 20, "new": 2, "key": "k", "tls": {"on": true, "ca": "x"}}`},
		{"the same setting", `{"rate": 7, "old": 1, "tls": {"on": false}}`, `{"rate": 7, "old": 1, "key": "k", "tls": {"on": true}}`},
		{"a broken file, which the proof refuses", `{"rate": `, `{"rate": `},
	} {
		var shipped []byte
		if c.shipped != "" {
			shipped = []byte(c.shipped)
		}
		if got, _ := r.ConfigFor(shipped); string(got) != c.want && !jsondoc.Same(got, []byte(c.want)) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTwoHostsCannotEachCommitHalfOfAMismatch(t *testing.T) {
	c, app := NewChange("", "", false), version("1.0.0")
	app.Needs = map[string]string{"lib": "^1"}
	all := Records{"lib": (*Record)(nil).Deploy(version("1.0.0"), c)}
	addApp, upgradeLib := Records{"app": all["app"].Deploy(app, c)}, Records{"lib": all["lib"].Deploy(version("2.0.0"), c)}
	if all.Mismatch(addApp) != nil || all.Mismatch(upgradeLib) != nil {
		t.Error("a change is refused by itself")
	}
	if all.After(addApp).Mismatch(upgradeLib) == nil || all.After(upgradeLib).Mismatch(addApp) == nil {
		t.Error("the second change is not refused")
	}
}
