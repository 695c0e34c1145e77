package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/plughost/plughost/internal/protocol"
)

// recovering runs f, and turns a panic into a fault whose stack is in the log.
func recovering(ctx context.Context, f Func, c Call, in json.RawMessage) (out json.RawMessage, err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		summary := fmt.Sprintf("panic: %v", cause)
		report := summary
		for i, frame := range handlerFrames() {
			location := fmt.Sprintf("%s:%d", untrim(frame.File), frame.Line)
			if i == 0 {
				summary += " (" + location + ")"
			}
			report += "\n" + frame.Function + "\n\t" + location
		}
		if c.info.Log != nil {
			c.info.Log(protocol.LogLine{Level: "error", Message: report})
		}
		out, err = nil, &Error{Code: protocol.PluginFault, Message: summary}
	}()
	return f(ctx, c, in)
}

// handlerFrames returns the stack above recovering, without the frames of the
// runtime and this package.
func handlerFrames() (frames []runtime.Frame) {
	callers := make([]uintptr, 64)
	stack := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	own, more := stack.Next()
	for more {
		var frame runtime.Frame
		if frame, more = stack.Next(); strings.HasSuffix(frame.Function, "/sdk/plugin.recovering") {
			break
		}
		if !strings.HasPrefix(frame.Function, "runtime.") && path.Dir(frame.File) != path.Dir(own.File) {
			frames = append(frames, frame)
		}
	}
	return frames
}

// untrim undoes -trimpath for the plugin's own files, since it runs in their folder.
func untrim(file string) string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return file
	}
	relative, own := strings.CutPrefix(file, build.Main.Path+"/")
	absolute, _ := filepath.Abs(relative)
	if _, err := os.Stat(absolute); !own || err != nil {
		return file
	}
	return absolute
}
