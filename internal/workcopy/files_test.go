package workcopy

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Each run forks while the other goroutines have their programs open for writing.
func TestCopiedProgramRunsAtOnceWhileOthersFork(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/program", []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for i := range 25 {
				to := fmt.Sprintf("%s/%d-%d", dir, worker, i)
				if err := errors.Join(copyFile(dir+"/program", to, nil), exec.Command(to).Run()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
}
