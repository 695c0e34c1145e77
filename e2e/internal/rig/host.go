package rig

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
)

// M is a JSON object.
type M = map[string]any

// Host is a working folder and the `plughost serve` that runs in it. Its
// methods fail the test when the rig itself cannot go on.
type Host struct {
	Dir string   // holds config.yaml, plugins/ and the state folder
	Env []string // for the host and for CLI commands; later entries win

	URL   string // set by Launch
	Token string // set by Launch

	t         testing.TB
	settings  M
	listening atomic.Value // URL, for other goroutines
	client    *http.Client
	process   *os.Process
	exited    chan struct{} // closed once exitErr is set
	exitErr   error
}

// New makes a working folder, and starts nothing yet. When the test ends the
// host is stopped, and its log is printed if the test failed.
func New(t testing.TB, plugins ...Plugin) *Host {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{
		Dir: dir,
		Env: environment(t),
		t:   t,
		// Rescans are rare, so that they cannot cover for a lost file event.
		settings: M{"reload": M{"debounce": "30ms", "rescan": "1h"}},
		client:   &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
	}
	t.Cleanup(h.finish)
	for _, folder := range []string{"plugins", "stage", "scratch"} {
		h.must(os.Mkdir(h.Path(folder), 0o755))
	}
	h.Set("log.level", "info")
	h.Put(plugins...)
	return h
}

// Start is New followed by Host.Start.
func Start(t testing.TB, plugins ...Plugin) *Host {
	t.Helper()
	h := New(t, plugins...)
	h.Start()
	return h
}

func environment(t testing.TB) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PLUGHOST_") || strings.HasPrefix(entry, "OTEL_") || strings.HasPrefix(entry, "LOG_LEVEL=")
	})
	path := filepath.Dir(Program(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	return append(env, "PATH="+path, "GORACE=atexit_sleep_ms=0")
}

// Set writes one setting, named "key" or "section.key", to config.yaml.
func (h *Host) Set(name string, value any) {
	h.t.Helper()
	if section, key, nested := strings.Cut(name, "."); !nested {
		h.settings[name] = value
	} else if keys, ok := h.settings[section].(M); ok {
		keys[key] = value
	} else {
		h.settings[section] = M{key: value}
	}
	text, err := yaml.Marshal(h.settings)
	h.must(err)
	h.Write("config.yaml", string(text))
}

// Start runs the host with extra flags, and waits until it is ready.
func (h *Host) Start(flags ...string) {
	h.t.Helper()
	h.Launch(flags...)
	h.Until("the host is ready", func() bool { return h.Do("GET", "/readyz", nil).Status == http.StatusOK })
}

// Launch runs the host with extra flags, and waits only until it listens.
func (h *Host) Launch(flags ...string) {
	h.t.Helper()
	h.Remove(".plughost/address") // a host that was killed leaves it behind
	log, err := os.OpenFile(h.Path("host.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	h.must(err)
	defer log.Close()

	cmd := exec.Command(Program(h.t), append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Dir, h.Env, log, log
	h.must(cmd.Start())
	h.process, h.exited = cmd.Process, make(chan struct{})
	go func() {
		h.exitErr = cmd.Wait()
		close(h.exited)
	}()

	h.Until("the host listens", func() bool {
		if !h.running() {
			h.t.Fatalf("the host ended at start-up: %v", h.exitErr)
		}
		return h.Read(".plughost/address") != ""
	})
	h.URL = "http://" + strings.TrimSpace(h.Read(".plughost/address"))
	h.listening.Store(h.URL)
	h.Token = strings.TrimSpace(h.Read(".plughost/token"))
}

// PID returns the id of the host's process.
func (h *Host) PID() int { return h.process.Pid }

// Signal sends the host a signal.
func (h *Host) Signal(signal os.Signal) {
	h.t.Helper()
	h.client.CloseIdleConnections() // one that was dialled but never used would delay a shutdown
	h.must(h.process.Signal(signal))
}

// Wait waits until the host has ended, and returns nil if its exit status is 0.
func (h *Host) Wait() error {
	process := h.process
	h.process = nil
	select {
	case <-h.exited:
		return h.exitErr
	case <-time.After(Patience):
		process.Signal(syscall.SIGQUIT) // leaves its goroutines in the log
		<-h.exited
		return errors.New("it was still running")
	}
}

// Stop sends SIGTERM and expects a clean exit.
func (h *Host) Stop() {
	h.t.Helper()
	h.client.CloseIdleConnections()
	h.process.Signal(syscall.SIGTERM) // if it has ended already, Wait says how
	if err := h.Wait(); err != nil {
		h.t.Errorf("the host did not stop cleanly: %v", err)
	}
}

// Kill ends the host with SIGKILL.
func (h *Host) Kill() {
	h.t.Helper()
	h.Signal(syscall.SIGKILL)
	h.Wait()
}

// Restart stops the host and starts it again on the same state folder.
func (h *Host) Restart() {
	h.t.Helper()
	h.Stop()
	h.Start()
}

// Log returns everything the host has printed, over all its runs.
func (h *Host) Log() string { return h.Read("host.log") }

func (h *Host) running() bool {
	select {
	case <-h.exited:
		return false
	default:
		return true
	}
}

func (h *Host) finish() {
	if h.process != nil {
		h.Open("all")
		h.Stop()
	}
	if strings.Contains(h.Log(), raceReport) {
		h.t.Error("the host reported a data race")
	}
	if h.t.Failed() {
		h.t.Logf("the host's log:\n%s\nthe probes' notes:\n%s", h.Log(), h.Read(notesFile))
	}
}

const raceReport = "WARNING: DATA RACE"

func (h *Host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}
