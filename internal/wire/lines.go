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
	reader := bufio.NewReaderSize(r, min(limit, 64<<10))
	for {
		piece, err := reader.ReadSlice('\n')
		line := bytes.Clone(piece)
		var overflow []byte
		for err == bufio.ErrBufferFull {
			piece, err = reader.ReadSlice('\n')
			if len(line) <= limit+tailSize {
				line = append(line, piece...)
			} else {
				overflow = append(lastBytes(overflow), piece...)
			}
		}
		line = bytes.TrimSuffix(append(line, overflow...), []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		if len(line) > limit {
			handle(line[:limit:limit], lastBytes(line))
		} else if skipSpace(line, 0) < len(line) {
			handle(line, nil)
		}
		if err != nil {
			return
		}
	}
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-tailSize):] }
