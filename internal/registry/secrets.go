package registry

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// minSecretLength keeps a value such as "1" or "on" from garbling all text.
const minSecretLength = 4

// scrubber removes every secret that any plugin has been given. It is shared,
// because one plugin's secret can turn up in another's log.
type scrubber struct {
	replacer atomic.Pointer[strings.Replacer]

	mu    sync.Mutex
	known map[string]bool
}

// AddSecrets has Scrub remove these strings from now on.
func (r *Registry) AddSecrets(secrets []string) {
	s := &r.secrets
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = make(map[string]bool)
	}
	before := len(s.known)
	for _, secret := range secrets {
		for _, form := range printedForms(secret) {
			if len(form) >= minSecretLength {
				s.known[form] = true
			}
		}
	}
	if len(s.known) == before {
		return
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, form := range slices.SortedFunc(maps.Keys(s.known), longestFirst) {
		pairs = append(pairs, form, "[redacted]")
	}
	s.replacer.Store(strings.NewReplacer(pairs...))
}

// printedForms returns secret as it is, as programs quote it, and line by line,
// which is how a log receives a private key.
func printedForms(secret string) []string {
	asJSON, _ := json.Marshal(secret)
	forms := strings.FieldsFunc(secret, func(c rune) bool { return c == '\n' || c == '\r' })
	for _, quoted := range []string{string(asJSON), strconv.Quote(secret), strconv.QuoteToASCII(secret)} {
		forms = append(forms, quoted[1:len(quoted)-1])
	}
	return append(forms, secret)
}

// Scrub returns text without secrets.
func (r *Registry) Scrub(text string) string {
	if replacer := r.secrets.replacer.Load(); replacer != nil {
		return replacer.Replace(text)
	}
	return text
}
