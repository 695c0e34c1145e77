package host

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/examples"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

// TestReport is what came of a plugin's example calls. It holds no secret.
type TestReport struct {
	OK       bool            `json:"ok"`
	Plugin   string          `json:"plugin"`
	Version  string          `json:"version"`
	File     string          `json:"file"`
	Examples []ExampleResult `json:"examples"`
	// Log is what the plugin logged meanwhile.
	Log []LogEntry `json:"log"`
}

// ExampleResult is one example call. It has passed if there are no Differences.
type ExampleResult struct {
	Name        string   `json:"name"`
	Line        int      `json:"line"`
	Differences []string `json:"differences,omitempty"`
}

// Test makes the calls that the plugin in dir lists in its examples.json, in a
// throwaway host with empty data folders. Its dependencies are taken from beside
// it, or else from settings.Dirs. An error means that the calls could not be made.
func Test(ctx context.Context, dir string, settings Settings) (report TestReport, err error) {
	return TestSignedIn(ctx, dir, Options{Settings: settings})
}

// TestSignedIn is [Test] with the sign-ins of options.StateDir, if that is a state
// folder. It uses nothing else there, so a host may be running on it.
func TestSignedIn(ctx context.Context, dir string, options Options) (report TestReport, err error) {
	return test(ctx, dir, options, func(*hotreload.Trial) {})
}

func test(ctx context.Context, dir string, options Options, prepare func(*hotreload.Trial)) (report TestReport, err error) {
	settings, signIns := options.Settings, options.StateDir
	if !disk.Exists(filepath.Join(signIns, statedir.MarkerFile)) {
		signIns = ""
	}
	checked, err := settings.check()
	if err != nil {
		return report, err
	}
	// This host runs nothing. It stores the versions, as a serving one does for test_on_reload.
	h, err := open(Options{Settings: Settings{Priorities: settings.Priorities, ConfirmFrom: settings.ConfirmFrom}}, func(h *Host) (*hotreload.Reconciler, error) {
		return hotreload.New(h.registry, hotreload.Options{SignInsFrom: signIns})
	})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, h.Close(context.Background())) }()
	err = h.reconciler.TryFolder(ctx, dir, checked, func(ctx context.Context, trial *hotreload.Trial) (err error) {
		prepare(trial)
		report, err = h.try(ctx, trial)
		return err
	})
	return report, err
}

// testOnReload refuses a version whose examples fail, and then keeps its log.
func (h *Host) testOnReload(ctx context.Context, trial *hotreload.Trial) error {
	report, err := h.try(ctx, trial)
	if err != nil || report.OK {
		return err
	}
	log := h.observer.LogFunc(report.Plugin, report.Version)
	for _, entry := range report.Log {
		log(wire.LogLine{Level: entry.Level, Message: "in its example calls: " + entry.Message, Fields: entry.Fields})
	}
	failed := slices.DeleteFunc(slices.Clone(report.Examples), func(e ExampleResult) bool { return e.Differences == nil })
	// Invalid keeps it from being retried, since what an example call does is real.
	return wire.Errorf(Invalid, "version %s failed %d of its %d example calls; the first is %q (%s:%d)\n%s",
		report.Version, len(failed), len(report.Examples),
		failed[0].Name, report.File, failed[0].Line, strings.Join(failed[0].Differences, "\n"))
}

// try makes a trial's example calls in a throwaway host, which routes calls as h
// does and shares no data with it.
func (h *Host) try(ctx context.Context, trial *hotreload.Trial) (TestReport, error) {
	name := trial.Manifest.Name
	report := TestReport{
		OK: true, Plugin: name, Version: trial.Manifest.Version.String(),
		File: filepath.Join(trial.Dir, examples.FileName),
	}
	routing := *h.routing.Load()
	routing.Required = trial.Required
	throwaway, err := open(Options{Settings: routing}, func(t *Host) (*hotreload.Reconciler, error) { return trial.Reconciler(t.registry) })
	if err != nil {
		return report, err
	}
	defer throwaway.Close(ctx) // whatever it reports, nothing is left running
	if err := throwaway.awaitStart(ctx, name); err != nil {
		return report, err
	}
	for _, example := range trial.Examples {
		outcome, err := throwaway.makeCall(ctx, name, example)
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		if err != nil && strings.HasSuffix(err.Error(), quitInDebugger) {
			return report, errors.New(quitInDebugger)
		}
		differences := example.Compare(outcome, err, throwaway.observer.Redact)
		report.Examples = append(report.Examples, ExampleResult{example.Name, example.Line, differences})
		report.OK = report.OK && differences == nil
	}
	report.Log = slices.AppendSeq([]LogEntry{}, throwaway.Logs(ctx, FeedOptions{Plugin: name}))
	if subject, _ := throwaway.Plugin(name); !report.OK {
		for _, warning := range subject.Warnings { // one may say why
			report.Log = append(report.Log, LogEntry{Time: time.Now(), Plugin: name, Version: report.Version, Level: "warn", Message: warning})
		}
	}
	return report, nil
}

// quitInDebugger ends the error of a call in which the user has quit pdb.
const quitInDebugger = "it was quit in the debugger"

// awaitStart says why the named plugin does not serve, along with the others' troubles.
func (h *Host) awaitStart(ctx context.Context, name string) error {
	if err := h.Settle(ctx); err != nil {
		return err
	}
	if subject, _ := h.Plugin(name); subject.State == inspect.Active {
		return nil
	}
	problems := []string{"the plugin does not start"}
	for _, p := range h.Plugins() {
		if p.Error != "" {
			problems = append(problems, p.Name+": "+p.Error)
		}
	}
	return errors.New(strings.Join(problems, "\n"))
}

// makeCall confirms only the plugin's own tools: nobody is there to approve another's.
func (h *Host) makeCall(ctx context.Context, plugin string, example examples.Call) (Outcome, error) {
	task := h.NewTask(TaskOptions{Caller: example.Caller, Source: "test", Confirm: func(_ context.Context, c Confirmation) (bool, error) {
		if !strings.HasPrefix(c.Tool, plugin+"/") {
			return false, errors.New("example calls approve only the tools of their own plugin")
		}
		return true, nil
	}})
	if example.Event != "" {
		if !h.Listens(example.Event) {
			return Outcome{}, wire.Errorf(NotFound, `no hook listens to %q: list it under "events" in the manifest`, example.Event)
		}
		return task.Emit(ctx, example.Event, example.Input)
	}
	tool := example.Tool
	if !strings.Contains(tool, "/") {
		tool = plugin + "/" + tool
	}
	result, err := task.CallTool(ctx, tool, example.Input)
	return Outcome{Payload: result}, err
}
