package protocol

import (
	"bufio"
	"bytes"
	"io"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

const tailSize = 256

// ReadLines passes each line of r that is not blank to handle, without its line
// ending, until r ends or fails. Of a line longer than limit it passes the first
// limit bytes, and the last few as tail; otherwise tail is nil. The bytes are
// handle's to keep.
func ReadLines(r io.Reader, limit int, handle func(line, tail []byte)) {
	NewLineReader(r, func() int { return limit }).Each(handle)
}

// LineReader is ReadLines, a line at a time, and with a limit that may change.
type LineReader struct {
	in    *bufio.Reader
	limit func() int // asked once for each line
	err   error
}

func NewLineReader(r io.Reader, limit func() int) *LineReader {
	return &LineReader{in: bufio.NewReaderSize(r, min(limit(), 64<<10)), limit: limit}
}

func (r *LineReader) Each(handle func(line, tail []byte)) {
	for line, tail := r.Next(); line != nil; line, tail = r.Next() {
		handle(line, tail)
	}
}

// HasLine reports whether Next can return without waiting.
func (r *LineReader) HasLine() bool {
	buffered, _ := r.in.Peek(r.in.Buffered())
	return bytes.IndexByte(buffered[jsonscan.SkipSpace(buffered, 0):], '\n') >= 0
}

// Next returns a nil line at the end.
func (r *LineReader) Next() (line, tail []byte) {
	for r.err == nil {
		var piece []byte
		piece, r.err = r.in.ReadSlice('\n')
		limit := r.limit()
		if line = bytes.Clone(piece); r.err == bufio.ErrBufferFull {
			line = r.readRest(line, limit)
		}
		line = bytes.TrimSuffix(line, []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		if len(line) > limit {
			return line[:limit:limit], Tail(line)
		} else if jsonscan.SkipSpace(line, 0) < len(line) {
			return line, nil
		}
	}
	return nil, nil
}

// readRest reads the rest of a long line, and drops the middle of one over the
// limit. It joins the pieces once, since to append each would copy them often.
func (r *LineReader) readRest(first []byte, limit int) []byte {
	pieces, size := [][]byte{first}, len(first)
	var piece, overflow []byte
	for r.err == bufio.ErrBufferFull {
		if piece, r.err = r.in.ReadSlice('\n'); size <= limit+tailSize {
			pieces, size = append(pieces, bytes.Clone(piece)), size+len(piece)
		} else {
			overflow = append(Tail(overflow), piece...)
		}
	}
	return bytes.Join(append(pieces, overflow), nil)
}

func Tail(b []byte) []byte { return b[max(0, len(b)-tailSize):] }
