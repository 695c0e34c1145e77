package fleetchaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/loader"
)

type kind string

const (
	deploy   kind = "deploy"
	undeploy kind = "undeploy"
	rollback kind = "rollback"
	reload   kind = "reload"
	disable  kind = "disable"
	enable   kind = "enable"
	edit     kind = "edit"
)

type outcome string

const (
	taken   outcome = "taken"
	refused outcome = "refused"
	unknown outcome = "unknown"
)

// An order is one command. An admin gives one at a time, so a change tells by its author and time whose it is.
type order struct {
	span
	id       int
	kind     kind
	plugin   string
	member   *member
	admin    string
	versions []version     // of a deployment
	hangUp   time.Duration // when the admin calls that off, or 0
	key      string        // that an edit sets to the order's id

	outcome outcome
	answer  string
	stuck   []stage
}

// A stage is where a change has got on one host.
type stage struct{ Host, Plugin, Stage, Detail string }

// A version's number is never used again.
type version struct{ plugin, number, trait string }

const good = "good"

func (v version) isBroken() bool { return v.trait == "exits" || v.trait == "throws" }

func (o *order) String() string {
	return fmt.Sprintf("%s, order %d: %s %s %v %s on %s by %s, %s: %.500s", o.span, o.id, o.kind, o.plugin, o.versions, o.key, o.member.name, o.admin, o.outcome, strings.TrimSpace(o.answer))
}

func (w *world) newOrder(k kind, plugin string, m *member, admin string) *order {
	o := &order{id: len(w.orders), kind: k, plugin: plugin, member: m, admin: admin}
	w.orders = append(w.orders, o)
	return o
}

// drawOrder returns nil if the host is down, or all admins are waiting.
func (w *world) drawOrder(dice *rand.Rand, plugin string) *order {
	m := oneOf(dice, w.members...)
	kinds := []kind{deploy, deploy, deploy, deploy, deploy, rollback, rollback, rollback, reload, edit, edit}
	traits := []string{good, good, good, good, "slow", "exits", "throws"}
	if plugin == moody {
		kinds, traits = append(kinds, deploy, deploy, deploy, disable, undeploy), append(traits, "crashes", "crashes", "crashes")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.address == "" || len(w.admins) == 0 {
		return nil
	}
	if plugin == moody && w.remedy != "" && dice.IntN(4) > 0 {
		kinds = []kind{w.remedy}
	}
	o := w.newOrder(oneOf(dice, kinds...), plugin, m, <-w.admins)
	switch o.kind {
	case edit:
		if o.key = oneOf(dice, "a", "b", "c"); plugin == desk && dice.IntN(3) == 0 {
			o.key = "refuse"
		}
	case deploy:
		plugins, major := []string{plugin}, 1
		if plugin == lib || plugin == app {
			if major = 1 + dice.IntN(2); dice.IntN(3) > 0 {
				plugins = []string{lib, app}
			}
		}
		for _, name := range plugins {
			o.versions = append(o.versions, version{name, fmt.Sprintf("%d.%d.0", major, o.id), oneOf(dice, traits...)})
		}
		if dice.IntN(10) == 0 {
			o.hangUp = 1 + upTo(dice, 200*time.Millisecond)
		}
	}
	return o
}

func (w *world) give(o *order) {
	defer func() { w.admins <- o.admin }()
	ctx := w.t.Context()
	method, path, body := w.requestFor(o)
	if o.hangUp != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.hangUp)
		defer cancel()
	}
	o.from = time.Now()
	status, answer := o.member.send(ctx, tokenOf(o.admin), method, path, body)
	o.to, o.answer = time.Now(), answer
	if o.interpret(status); o.outcome == taken {
		w.taken.Add(1)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case o.plugin != moody:
	case status == http.StatusNotFound, o.outcome == taken && o.kind == undeploy:
		w.remedy = deploy
	case strings.Contains(answer, "disabled"):
		w.remedy = enable
	case o.outcome == taken:
		w.remedy = ""
	}
}

func (w *world) requestFor(o *order) (method, path string, body any) {
	switch o.kind {
	case deploy:
		var uploads []rig.M
		for _, v := range o.versions {
			uploads = append(uploads, w.pack(v))
		}
		return "POST", "/v1/deployments", rig.M{"plugins": uploads}
	case undeploy:
		return "DELETE", "/v1/deployments/" + o.plugin, nil
	case edit:
		return "PATCH", "/v1/plugins/" + o.plugin + "/config", []rig.M{{"op": "add", "path": "/" + o.key, "value": o.id}}
	}
	return "POST", "/v1/plugins/" + o.plugin + "/" + string(o.kind), nil
}

func (w *world) pack(v version) rig.M {
	manifest := rig.M{
		"name": v.plugin, "version": v.number, "tools": []rig.M{{"name": "ask"}},
		"command": []string{w.path("actor"), w.stage, v.plugin, v.number, v.trait},
		"env":     rig.M{"HOST": "${env:CHAOS_HOST}", "RUN": "${env:CHAOS_RUN}"},
	}
	if v.plugin == app {
		manifest["dependencies"] = rig.M{lib: "^" + majorOf(v.number)}
	}
	text, _ := json.Marshal(manifest) // the test's own values
	dir := w.path("drafts", v.number, v.plugin)
	w.check(os.MkdirAll(dir, 0o755))
	w.check(os.WriteFile(filepath.Join(dir, "manifest.json"), text, 0o644))
	w.check(os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"shipped": 1}`), 0o644))
	upload, err := loader.Pack(dir)
	w.check(err)
	return rig.M{"name": upload.Name, "digest": upload.Digest, "archive": upload.Archive, "config": upload.Config}
}

func majorOf(number string) string {
	major, _, _ := strings.Cut(number, ".")
	return major
}

// interpret reads an answer as the manual says to.
func (o *order) interpret(status int) {
	var answer struct {
		Hosts  []stage
		Reason string
		Error  struct{ Message string }
	}
	_ = json.Unmarshal([]byte(o.answer), &answer) // there may be none
	text := answer.Reason + answer.Error.Message
	if before, detail, found := strings.Cut(text, " could not follow: "); found {
		for _, m := range o.member.members {
			if strings.Contains(before, m.name) {
				answer.Hosts = append(answer.Hosts, stage{m.name, o.plugin, "stuck", detail})
			}
		}
	}
	for _, s := range answer.Hosts {
		if s.Stage == "stuck" {
			o.stuck = append(o.stuck, s)
		}
	}
	switch {
	case status == http.StatusOK, o.stuck != nil, strings.Contains(text, "the fleet has taken the change"):
		o.outcome = taken
	case status == 0, strings.Contains(text, "may or may not hold"):
		o.outcome = unknown
	case status == http.StatusNotFound && o.kind != undeploy: // it may have been undeployed between the change and the answer
		o.outcome = unknown
	default:
		o.outcome = refused
	}
	if status == http.StatusInternalServerError {
		o.member.t.Errorf("an answer with no reason that a user could act on: %v", o)
	}
}
