package rig

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test ever uses it up.
const Patience = time.Minute

func poll(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Until waits until a condition holds. To show that something does not happen,
// a test waits for what must come after it: see Settle and Plugin.Noting.
func (h *Host) Until(description string, holds func() bool) {
	h.t.Helper()
	if !poll(holds) {
		h.t.Fatalf("gave up waiting until %s", description)
	}
}

// Ended waits until a process has ended and been reaped.
func (h *Host) Ended(pid int) {
	h.t.Helper()
	h.Until(fmt.Sprintf("process %d has ended", pid), func() bool { return !Alive(pid) })
}

// Alive reports whether a process exists.
func Alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// Equal ends the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains ends the test unless text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	if !containsAll(text, parts) {
		t.Fatalf("want all of %q in:\n%s", parts, text)
	}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// Lacks expects text to have none of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in:\n%s", part, text)
		}
	}
}
