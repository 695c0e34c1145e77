package replay

import (
	"hash/maphash"
	"iter"
	"strings"
	"unicode/utf8"
)

const (
	// maxLayers bounds JSON in a string in JSON, since each layer is read anew.
	maxLayers = 4
	// maxWordPositions is how many words of a line are judged apart. The rest are judged together.
	maxWordPositions = 64
)

// texts compares strings as the JSON that they spell, or else by line and word.
func (d *differ) texts(texts three[string]) {
	if d.asJSON(texts) {
		return
	}
	lines := each(texts, func(text string) []string { return strings.Split(text, "\n") })
	d.sequences(sequence{
		kind:    toLine,
		lengths: each(lines, func(lines []string) int { return len(lines) }),
		hash:    func(run, i int) uint64 { return maphash.String(d.seed, lines[run][i]) },
		columns: func(run, i int, visit func(column, hash uint64)) {
			var position uint64
			for word := range words(lines[run][i]) {
				visit(position, maphash.String(d.seed, word))
				position = min(position+1, maxWordPositions)
			}
		},
		compare: func(at three[int]) {
			d.lines(three[string]{lines[before][at[before]], lines[candidate][at[candidate]], lines[after][at[after]]})
		},
	})
}

func (d *differ) asJSON(texts three[string]) bool {
	var values three[value]
	for run, text := range texts {
		var ok bool
		if values[run], ok = parseInside(text, d.seed); !ok || d.layers == maxLayers {
			return false
		}
	}
	d.layers++
	d.within(step{kind: toJSON}, 0, func() { d.values(values) })
	d.layers--
	return true
}

func (d *differ) lines(lines three[string]) {
	if allSame(lines) {
		return
	}
	hashes := each(lines, func(line string) (hashes []uint64) {
		for word := range words(line) {
			hashes = append(hashes, maphash.String(d.seed, word))
		}
		return hashes
	})
	lengths := each(hashes, func(hashes []uint64) int { return len(hashes) })
	vote(d, aspectWordCount, lengths)
	byPosition(lengths, func(run, i int) uint64 { return hashes[run][i] }, func(position int, at three[int]) {
		word := three[uint64]{hashes[before][at[before]], hashes[candidate][at[candidate]], hashes[after][at[after]]}
		a := aspectWord + aspect(maxWordPositions+min(max(position, -maxWordPositions), maxWordPositions))
		d.within(step{kind: toWord, index: at}, uint64(position), func() { vote(d, a, word) })
	})
}

// words cuts a line into its words and what lies between them. A time, a uuid or base64 is
// one word. Text that is not ASCII is cut off from it, since some scripts have no spaces.
func words(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start, end := 0, 0; start < len(line); start = end {
			for class := classOf(line[start]); end < len(line) && classOf(line[end]) == class; {
				end++
			}
			if !yield(line[start:end]) {
				return
			}
		}
	}
}

func classOf(c byte) byte {
	switch {
	case c >= utf8.RuneSelf:
		return utf8.RuneSelf
	case isDigit(c), 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '-', c == '_', c == '+', c == '/', c == ':', c == '.':
		return 'a'
	}
	return ' '
}
