package host

import (
	"context"
	"io"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/loader"
)

// Debug is [TestSignedIn] with no timeouts, and with the plugin under a debugger:
// pdb talks through input and output, and Node waits for an inspector. Output also gets
// the plugin's log as it comes, and how to attach. Only ctx ends a paused plugin.
// A read of input may outlast the call.
func Debug(ctx context.Context, dir string, options Options, input io.Reader, output io.Writer) (TestReport, error) {
	debugger, err := loader.NewDebugger(ctx, input, output)
	if err != nil {
		return TestReport{}, err
	}
	defer debugger.Close()
	return test(ctx, dir, options, func(trial *hotreload.Trial) { trial.Debug(debugger) })
}
