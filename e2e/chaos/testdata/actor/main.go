// Actor plays every plugin of the chaos test. It writes down each call that it
// runs, so that the test need not take the host's word for anything.
//
//	actor LEDGERS NAME [TRAIT]...
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

// visit is a call that passes through the plugins of Route in turn.
type visit struct {
	ID      uint32        `json:"id"`
	Route   []string      `json:"route"`
	Cargo   string        `json:"cargo"`
	Linger  time.Duration `json:"linger"`
	Stamped bool          `json:"stamped"`
	Trip    string        `json:"trip"` // the handler that is to stumble over this call
}

type event struct {
	Args visit `json:"args"`
}

type actor struct {
	name           string
	traits         []string
	ledger, alarms *os.File
	count, running atomic.Int64
}

func main() {
	dir, name := os.Args[1], os.Args[2]
	a := &actor{name: name, traits: os.Args[3:], ledger: open(dir, name), alarms: open(dir, "alarms")}
	if a.has("exits") {
		os.Exit(1)
	}
	p := plugin.Plugin{
		Tools:  map[string]plugin.Func{"visit": plugin.Typed(a.visit), "count": plugin.Typed(a.tell), "diary": plugin.Typed(a.recite)},
		Hooks:  map[string]plugin.Func{"*": plugin.Typed(a.stamp)},
		OnLoad: a.load,
	}
	if a.has("guards") {
		p.Hooks["*"] = plugin.Typed(a.guard)
	}
	if a.has("stateful") {
		p.OnUnload = a.unload
	}
	if a.has("live") {
		p.OnReload = a.checkConfig
	}
	plugin.Serve(p)
}

func open(dir, name string) *os.File {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	return file
}

func (a *actor) has(trait string) bool { return slices.Contains(a.traits, trait) }
func (a *actor) alarm(text string)     { a.alarms.WriteString(a.name + ": " + text + "\n") }

func (a *actor) load(ctx context.Context, c plugin.Call, state json.RawMessage) error {
	if a.has("throws") {
		return errors.New("this version cannot load")
	}
	if err := a.write(nil); err != nil {
		return err
	}
	if state != nil {
		var count int64
		if err := json.Unmarshal(state, &count); err != nil {
			return err
		}
		a.count.Store(count)
	}
	return a.checkConfig(ctx, c)
}

func (a *actor) checkConfig(_ context.Context, c plugin.Call) error {
	var config struct{ Refuse bool }
	if err := c.Config(&config); err != nil || !config.Refuse {
		return err
	}
	return errors.New("this config will not do")
}

func (a *actor) unload(context.Context, plugin.Call) (any, error) {
	if a.running.Load() > 0 {
		a.alarm("on_unload met a running call")
	}
	return a.count.Load(), nil
}

// visit returns the call's ID from the end of its route.
func (a *actor) visit(ctx context.Context, c plugin.Call, v visit) (*json.RawMessage, error) {
	a.running.Add(1)
	defer a.running.Add(-1)
	if a.has("guarded") && v.Cargo == "forbidden" {
		a.alarm("a call got past the guard")
	}
	if v.Trip == "tool" {
		panic("a malformed call")
	}
	entry := binary.BigEndian.AppendUint32(nil, v.ID)
	if err := a.write(entry); err != nil {
		return nil, err
	}
	if _, err := a.ledger.Write(entry); err != nil {
		return nil, err
	}
	if a.has("guarded") && !v.Stamped {
		a.alarm("a call got past the hook")
	}
	time.Sleep(v.Linger)
	defer a.count.Add(1)

	result, err := json.Marshal(v.ID)
	if v.Route = v.Route[1:]; len(v.Route) > 0 {
		result, err = c.CallTool(ctx, v.Route[0]+"/visit", v)
	}
	return new(json.RawMessage(result)), err
}

// diaries are the files beside its code in which an actor that "writes" notes
// its calls: a new one, one that came with it, and one among its packages.
var diaries = []string{"diary", "shipped", "node_modules/kit/diary"}

func (a *actor) write(entry []byte) error {
	if !a.has("writes") {
		return nil
	}
	for _, name := range diaries {
		file := open(".", name)
		_, err := file.Write(entry)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) recite(context.Context, plugin.Call, struct{}) (*map[string][]byte, error) {
	texts := map[string][]byte{}
	for _, name := range diaries {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		texts[name] = text
	}
	return &texts, nil
}

func (a *actor) tell(context.Context, plugin.Call, struct{}) (*int64, error) {
	return new(a.count.Load()), nil
}

func (a *actor) guard(_ context.Context, _ plugin.Call, e event) (*event, error) {
	if e.Args.Trip == "guard" {
		panic("a malformed call")
	}
	if e.Args.Cargo == "forbidden" {
		return nil, plugin.Deny("forbidden cargo")
	}
	return nil, nil
}

// stamp runs after the guard, and unwraps what the guard has let through.
func (a *actor) stamp(_ context.Context, _ plugin.Call, e event) (*event, error) {
	if e.Args.Stamped = true; e.Args.Cargo == "wrapped" {
		e.Args.Cargo = "forbidden"
	}
	return &e, nil
}
