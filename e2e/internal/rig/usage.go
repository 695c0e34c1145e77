package rig

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Usage returns the most memory that the host's own process has had resident, in
// bytes, and the processor time that it has taken. It skips the test off Linux.
func (h *Host) Usage() (peak int, cpu time.Duration) {
	h.t.Helper()
	// field returns the nth word after the last mark in one of the process's files.
	field := func(file, mark string, n int) int {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", h.process.Pid, file))
		if err != nil {
			h.t.Skip(err)
		}
		number, err := strconv.Atoi(strings.Fields(string(text[strings.LastIndex(string(text), mark):]))[n])
		h.must(err)
		return number
	}
	const user, system, tick = 12, 13, 10 * time.Millisecond
	return field("status", "VmHWM:", 1) << 10, time.Duration(field("stat", ")", user)+field("stat", ")", system)) * tick
}
