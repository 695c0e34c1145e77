// Actor plays every plugin of the fleet's chaos test. It notes each start and each
// crash, so that the test need not take a host's word for them.
//
//	HOST=N RUN=N actor STAGE PLUGIN VERSION TRAIT
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

type actor struct {
	stage, host, run, name, version, trait string
	calls                                  atomic.Int64
}

type answer struct {
	Version string
	Config  map[string]any
	Lib     *answer
}

func main() {
	a := &actor{stage: os.Args[1], host: "host" + os.Getenv("HOST"), run: os.Getenv("RUN"), name: os.Args[2], version: os.Args[3], trait: os.Args[4]}
	if a.note("start"); a.trait == "exits" {
		os.Exit(1)
	}
	p := plugin.Plugin{Tools: map[string]plugin.Func{"ask": plugin.Typed(a.ask)}, OnLoad: a.load}
	if a.name == "desk" {
		p.OnReload = checkConfig
	}
	plugin.Serve(p)
}

func (a *actor) note(event string) {
	file, err := os.OpenFile(filepath.Join(a.stage, "notes"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err == nil {
		err = json.NewEncoder(file).Encode(map[string]any{"Event": event, "Time": time.Now(), "Host": a.host, "Run": json.Number(a.run), "Plugin": a.name, "Version": a.version})
	}
	if err := errors.Join(err, file.Close()); err != nil {
		log.Fatal(err)
	}
}

func (a *actor) sees(sign string) bool {
	_, err := os.Stat(filepath.Join(a.stage, sign))
	return err == nil
}

func (a *actor) load(ctx context.Context, c plugin.Call, _ json.RawMessage) error {
	switch {
	case a.trait == "throws":
		return errors.New("this version cannot load")
	case a.sees(a.host + "-fails-" + a.name):
		return errors.New("no version can load on this host")
	case a.trait == "slow":
		time.Sleep(400 * time.Millisecond)
	}
	return checkConfig(ctx, c)
}

func checkConfig(_ context.Context, c plugin.Call) error {
	var config struct{ Refuse any }
	if err := c.Config(&config); err != nil || config.Refuse == nil {
		return err
	}
	return errors.New("this config will not do")
}

func (a *actor) ask(ctx context.Context, c plugin.Call, _ struct{}) (*answer, error) {
	if a.trait == "crashes" && a.calls.Add(1) > 2 && !a.sees("calm") {
		a.note("crash")
		os.Exit(1)
	}
	result := &answer{Version: a.version}
	if a.name == "app" {
		text, err := c.CallTool(ctx, "lib/ask", struct{}{})
		if err != nil {
			return nil, err
		} else if err := json.Unmarshal(text, &result.Lib); err != nil {
			return nil, err
		}
	}
	return result, c.Config(&result.Config)
}
