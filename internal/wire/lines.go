package wire

import (
	"bufio"
	"bytes"
	"io"
)

// tailSize is how much is kept of the end of a line that is cut.
const tailSize = 256

// ReadLines passes each line of r that is not blank to handle, without its line
// ending, until r ends or fails. Of a line longer than limit it passes the first
// limit bytes, and the last few as tail; otherwise tail is nil. The bytes are
// handle's to keep.
func ReadLines(r io.Reader, limit int, handle func(line, tail []byte)) {
	newLineReader(r, func() int { return limit }).each(handle)
}

// lineReader is ReadLines, a line at a time.
type lineReader struct {
	*bufio.Reader
	limit func() int // asked once for each line
	err   error
}

func newLineReader(r io.Reader, limit func() int) *lineReader {
	return &lineReader{Reader: bufio.NewReaderSize(directReader(r), min(limit(), 64<<10)), limit: limit}
}

func (r *lineReader) each(handle func(line, tail []byte)) {
	for line, tail := r.next(); line != nil; line, tail = r.next() {
		handle(line, tail)
	}
}

// next returns a nil line at the end.
func (r *lineReader) next() (line, tail []byte) {
	for r.err == nil {
		var piece []byte
		piece, r.err = r.ReadSlice('\n')
		limit := r.limit()
		if line = bytes.Clone(piece); r.err == bufio.ErrBufferFull {
			line = r.complete(line, limit)
		}
		line = bytes.TrimSuffix(line, []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		if len(line) > limit {
			return line[:limit:limit], lastBytes(line)
		} else if skipSpace(line, 0) < len(line) {
			return line, nil
		}
	}
	return nil, nil
}

// complete reads the rest of a long line, and drops the middle of one over the
// limit. It joins the pieces once, since to append each would copy them often.
func (r *lineReader) complete(first []byte, limit int) []byte {
	pieces, size := [][]byte{first}, len(first)
	var piece, overflow []byte
	for r.err == bufio.ErrBufferFull {
		if piece, r.err = r.ReadSlice('\n'); size <= limit+tailSize {
			pieces, size = append(pieces, bytes.Clone(piece)), size+len(piece)
		} else {
			overflow = append(lastBytes(overflow), piece...)
		}
	}
	return bytes.Join(append(pieces, overflow), nil)
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-tailSize):] }
