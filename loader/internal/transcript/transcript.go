// Package transcript prepares the output of a plugin's process for logs and
// errors: with the author's paths, redacted, and of bounded length.
package transcript

import (
	"encoding/json"
	"io"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/realpath"
)

const (
	maxText = 8 << 10
	// maxRaw is how much is read of a line. It is well over maxText, so that a
	// secret is redacted before it could be cut in two.
	maxRaw = 4 * maxText

	recentLines = 20
	recentWidth = 300

	cutMark = " [cut]"
)

// Transcript passes one process's output to its log, and remembers the end of it.
type Transcript struct {
	log     func(wire.LogLine)
	paths   *strings.Replacer
	secrets *redact.Lease

	mu     sync.Mutex
	recent []string
}

// New returns a Transcript for a process that runs in copyDir, a copy of
// sourceDir. A server at a URL has no copyDir.
func New(log func(wire.LogLine), copyDir, sourceDir string, secrets *redact.Lease) *Transcript {
	return &Transcript{log: log, paths: AuthorsPaths(copyDir, sourceDir), secrets: secrets}
}

// AuthorsPaths replaces the paths into copyDir by paths into sourceDir, if there are both.
func AuthorsPaths(copyDir, sourceDir string) *strings.Replacer {
	if copyDir == "" || sourceDir == "" {
		return strings.NewReplacer()
	}
	return strings.NewReplacer(realpath.Of(copyDir), sourceDir, copyDir, sourceDir)
}

// Clean returns text as it may be shown.
func (t *Transcript) Clean(text string) string {
	text = t.paths.Replace(text[:min(len(text), maxRaw)])
	shown := t.secrets.Redact(text, maxText)
	if len(text) > maxText {
		return strings.ToValidUTF8(shown[:min(len(shown), maxText)], "") + cutMark
	}
	return cut(shown, maxText)
}

func cut(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + cutMark
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (t *Transcript) Log(line wire.LogLine) {
	switch line.Level {
	case "debug", "info", "warn", "error":
	case "warning":
		line.Level = "warn"
	default:
		line.Level = "info"
	}
	line.Message = t.Clean(line.Message)
	if fields := t.Clean(string(line.Fields)); fields == "" || fields == "null" {
		line.Fields = nil
	} else if fields[0] == '{' && json.Valid([]byte(fields)) {
		line.Fields = json.RawMessage(fields)
	} else {
		line.Fields = jsondoc.Encode(map[string]string{"fields": fields})
	}
	t.log(line)
}

// Print passes on a line that the process printed.
func (t *Transcript) Print(line []byte) {
	text := t.Clean(string(line[:min(len(line), maxRaw)]))
	t.mu.Lock()
	t.recent = append(t.recent[max(0, len(t.recent)+1-recentLines):], cut(text, recentWidth))
	t.mu.Unlock()
	t.log(wire.LogLine{Level: "info", Message: text})
}

func (t *Transcript) Read(r io.Reader) {
	protocol.ReadLines(r, maxRaw, func(line, _ []byte) { t.Print(line) })
}

// LastOutput returns the last printed lines as the end of an error message, or "".
func (t *Transcript) LastOutput() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.recent) == 0 {
		return ""
	}
	return redact.OutputMark + strings.Join(t.recent, "\n")
}
