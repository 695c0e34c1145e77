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
	lines := newLineReader(r, limit)
	for line, tail := lines.next(); line != nil; line, tail = lines.next() {
		handle(line, tail)
	}
}

// lineReader is ReadLines, a line at a time.
type lineReader struct {
	*bufio.Reader
	limit int
	err   error
}

func newLineReader(r io.Reader, limit int) *lineReader {
	return &lineReader{Reader: bufio.NewReaderSize(directReader(r), min(limit, 64<<10)), limit: limit}
}

// next returns a nil line at the end.
func (r *lineReader) next() (line, tail []byte) {
	for r.err == nil {
		var piece, overflow []byte
		piece, r.err = r.ReadSlice('\n')
		line = bytes.Clone(piece)
		for r.err == bufio.ErrBufferFull {
			piece, r.err = r.ReadSlice('\n')
			if len(line) <= r.limit+tailSize {
				line = append(line, piece...)
			} else {
				overflow = append(lastBytes(overflow), piece...)
			}
		}
		line = bytes.TrimSuffix(append(line, overflow...), []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		if len(line) > r.limit {
			return line[:r.limit:r.limit], lastBytes(line)
		} else if skipSpace(line, 0) < len(line) {
			return line, nil
		}
	}
	return nil, nil
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-tailSize):] }
