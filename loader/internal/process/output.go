package process

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
)

// maxOutput bounds what is kept of each of a tool's outputs.
const maxOutput = 1 << 20

// Output runs a tool, such as a compiler, to its end and returns what it wrote.
// The error of a tool that fails is its standard error.
func Output(ctx context.Context, command Command) ([]byte, error) {
	p, err := Start(command)
	if err != nil {
		return nil, err
	}
	closeAll(p.Input)
	defer context.AfterFunc(ctx, p.Stop)()
	var stdout, stderr bytes.Buffer
	state, _ := p.Run(readInto(&stdout), readInto(&stderr))
	switch message := strings.TrimSpace(stderr.String()); {
	case state.Success():
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case message != "":
		return nil, errors.New(message)
	}
	return nil, errors.New(state.String())
}

func readInto(kept *bytes.Buffer) func(io.Reader) {
	return func(r io.Reader) {
		_, _ = io.CopyN(kept, r, maxOutput)
		_, _ = io.Copy(io.Discard, r)
	}
}
