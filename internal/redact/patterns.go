package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

const (
	// minPart is the length from which a part of a secret counts by itself.
	minPart = 8
	// minFragment is the length from which any stretch of a key counts.
	minFragment = 12
	// maxDerived is how much of a secret is searched for in fragments and in base64.
	maxDerived = 8 << 10
)

var (
	keyLike    = regexp.MustCompile(`[A-Za-z0-9_+=-]{16,}`)
	secretName = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|passphrase|credentials?|authorization|cookie|signature)$`)
	authScheme = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
	urlLogin   = regexp.MustCompile(`://[^/\s:]*:([^/\s]+)@`)
	urlMember  = regexp.MustCompile(`[?&]([\w.-]+)=([^&#\s]+)`)
)

// patternsOf returns the texts that give a secret away.
func patternsOf(secret string) []string {
	patterns := append(Credentials("", secret), secret)
	// A log receives a private key line by line.
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minPart {
			patterns = append(patterns, line)
		}
	}
	head := secret[:min(len(secret), maxDerived)]
	// Programs shorten long values. Only what looks random is searched for in
	// fragments, so that the host name in a secret URL can still be shown.
	for _, key := range keyLike.FindAllString(head, -1) {
		if looksRandom(key) {
			for at := range len(key) - minFragment + 1 {
				patterns = append(patterns, key[at:at+minFragment])
			}
		}
	}
	if len(head) >= minPart {
		patterns = append(patterns, inBase64(head)...)
	}
	return patterns
}

func looksRandom(word string) bool {
	hasLower, hasUpper := word != strings.ToUpper(word), word != strings.ToLower(word)
	return strings.ContainsAny(word, "0123456789") || hasLower && hasUpper
}

// inBase64 returns how text reads within longer base64, such as that of Basic
// authentication. That depends on how many bytes come before it.
func inBase64(text string) (forms []string) {
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), text...))
		// A digit holds 6 bits. Those at the ends may share them with a neighbour.
		form := encoded[(8*before+5)/6 : 8*(before+len(text))/6]
		forms = append(forms, form, strings.NewReplacer("+", "-", "/", "_").Replace(form))
	}
	return forms
}

// Credentials returns what is plainly secret in a variable, a header or an
// argument, though nobody has marked it: the value of a name such as API_KEY, a
// bearer token, and the password or key in a URL.
func Credentials(name, value string) (secrets []string) {
	scheme := authScheme.FindString(value)
	if rest := value[len(scheme):]; len(rest) >= minPart && !strings.ContainsAny(rest[:1], "/.~") &&
		(secretName.MatchString(name) || scheme != "" && !strings.Contains(rest, " ")) {
		secrets = append(secrets, rest)
	}
	fromURL := func(written string) {
		secrets = append(secrets, written)
		if plain, err := url.PathUnescape(written); err == nil && plain != written {
			secrets = append(secrets, plain)
		}
	}
	for _, login := range urlLogin.FindAllStringSubmatch(value, -1) {
		fromURL(login[1])
	}
	for _, member := range urlMember.FindAllStringSubmatch(value, -1) {
		if secretName.MatchString(member[1]) && len(member[2]) >= minPart {
			fromURL(member[2])
		}
	}
	return secrets
}
