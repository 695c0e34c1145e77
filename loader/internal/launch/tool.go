package launch

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/loader/internal/process"
)

// runTool runs one of the host's own tools, such as a compiler, and returns
// its output. Tools need the host's environment, but not its tokens. The error
// of a tool that fails is what it printed.
func runTool(ctx context.Context, dir string, env []string, path string, args ...string) ([]byte, error) {
	group, err := process.NewGroup()
	if err != nil {
		return nil, err
	}
	defer group.Close()
	var stdout, stderr bytes.Buffer
	cmd, err := group.Start(func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
		cmd.Env = append(slices.DeleteFunc(os.Environ(), isHostSetting), env...)
		cmd.WaitDelay = time.Second
		return cmd
	})
	if err == nil {
		err = cmd.Wait()
	}
	switch complaint := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case complaint != "":
		return nil, errors.New(complaint)
	}
	return nil, err
}

func isHostSetting(variable string) bool { return strings.HasPrefix(variable, "PLUGHOST_") }
