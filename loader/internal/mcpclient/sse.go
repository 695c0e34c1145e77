package mcpclient

import (
	"bytes"
	"io"

	"github.com/plughost/plughost/internal/wire"
)

// eventFilter rewrites a stream of server-sent events. Its reader gets each
// event once it is complete, with the data that filter returns for it.
type eventFilter struct {
	io.ReadCloser
	filter   func(data []byte) []byte
	overflow func(error) // told of an event that is too large
	closed   func()

	line, data []byte // unfinished
	ready      bytes.Buffer
	err        error // for when ready is empty
}

func (e *eventFilter) Read(p []byte) (int, error) {
	for e.ready.Len() == 0 && e.err == nil && len(p) > 0 {
		e.fill(p)
	}
	if e.ready.Len() == 0 {
		return 0, e.err
	}
	return e.ready.Read(p)
}

func (e *eventFilter) fill(scratch []byte) {
	var n int
	n, e.err = e.ReadCloser.Read(scratch)
	for piece := range bytes.Lines(scratch[:n]) {
		if e.line = append(e.line, piece...); bytes.HasSuffix(piece, []byte("\n")) {
			e.endLine()
		}
	}
	switch {
	case len(e.line)+len(e.data) > wire.MaxMessage:
		e.err = tooLarge()
		e.overflow(e.err)
	case e.err == io.EOF: // some servers leave out the last line breaks
		e.endLine()
		e.endLine()
	}
}

func (e *eventFilter) endLine() {
	if value, ok := bytes.CutPrefix(e.line, []byte("data:")); ok {
		e.data = append(e.data, value...)
	} else if len(bytes.TrimSpace(e.line)) > 0 {
		e.ready.Write(e.line)
	} else if len(e.data) <= wire.MaxMessage {
		e.endEvent()
	}
	e.line = e.line[:0]
}

func (e *eventFilter) endEvent() {
	for line := range bytes.Lines(e.filter(e.data)) {
		e.ready.WriteString("data:")
		e.ready.Write(bytes.TrimRight(line, "\r\n"))
		e.ready.WriteByte('\n')
	}
	e.ready.WriteByte('\n')
	e.data = nil
}

func (e *eventFilter) Close() error {
	defer e.closed()
	return e.ReadCloser.Close()
}
