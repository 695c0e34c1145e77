package mcpclient

import (
	"bytes"
	"io"

	"github.com/plughost/plughost/internal/wire"
)

// events is a stream of server-sent events. It shows the data of each to see,
// before its reader has the whole of it.
type events struct {
	io.ReadCloser
	see      func(data []byte)
	overflow func(error)
	closed   func()

	line, data []byte // unfinished
}

func (e *events) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		if e.line = append(e.line, piece...); bytes.HasSuffix(piece, []byte("\n")) {
			e.endLine()
		}
	}
	if len(e.line)+len(e.data) > wire.MaxMessage {
		err = tooLarge()
		e.overflow(err)
	}
	return n, err
}

func (e *events) endLine() {
	if value, ok := bytes.CutPrefix(e.line, []byte("data:")); ok {
		e.data = append(e.data, value...)
	} else if len(bytes.TrimSpace(e.line)) == 0 && len(e.data) <= wire.MaxMessage {
		e.see(e.data)
		e.data = nil
	}
	e.line = e.line[:0]
}

func (e *events) Close() error {
	defer e.closed()
	return e.ReadCloser.Close()
}
