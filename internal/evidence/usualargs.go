package evidence

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// samplesWanted is how many of a tool's successful calls have their arguments read.
const samplesWanted = 16

// absence matches how languages and authors say that a value is not there.
var absence = regexp.MustCompile(`\b(undefined|None|NoneType|nil|null|missing|required)\b`)

// UsualArgs are the arguments that all sampled successes of a tool have had, in
// any version. They stand in for the "required" that its schema may lack.
type UsualArgs struct {
	samples atomic.Int32

	mu    sync.Mutex
	names []string
}

// Learn takes in the arguments of a successful call. It does nothing for a nil u.
func (u *UsualArgs) Learn(args json.RawMessage) {
	if u == nil || u.samples.Load() >= samplesWanted {
		return
	}
	given := namesIn(args)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.samples.Add(1) == 1 {
		u.names = slices.Collect(maps.Keys(given))
	}
	if u.names = slices.DeleteFunc(u.names, func(name string) bool { return !given[name] }); len(u.names) == 0 {
		u.samples.Store(samplesWanted)
	}
}

// Explain reports whether a call lacked a usual argument, and its fault reads
// like that. A version that is broken for every input gains nothing by it.
func (u *UsualArgs) Explain(args json.RawMessage, message string) bool {
	if u == nil || args == nil {
		return false
	}
	given := namesIn(args)
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.names, func(name string) bool {
		return !given[name] && (strings.Contains(message, "'"+name+"'") || strings.Contains(message, `"`+name+`"`) || absence.MatchString(message))
	})
}

// namesIn returns the names of an object's members, without decoding their values.
func namesIn(args json.RawMessage) map[string]bool {
	names := map[string]bool{}
	jsonscan.Each(args, func(key, _ []byte) { names[jsonscan.Unquote(key)] = true })
	return names
}
