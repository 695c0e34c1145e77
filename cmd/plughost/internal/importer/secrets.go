package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
)

const secretWords = `key|token|secret|passw|passphrase|pwd|credential|auth|bearer|cookie|session|dsn|(?:\b|_)(?:pass|pat|pw|pin)(?:\b|_)`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords)
	// secretInText finds a named secret, a URL with a user or a query, or the token of a well-known service.
	secretInText = regexp.MustCompile(`(?i:(?:` + secretWords + `)[\w-]*["']?\s*[=: ]\s*\S)|://[^/\s]*@|://[^/\s:]*:\S*@|:thin:\S+/\S+@|://\S*\?\S|\w:\S+@tcp\(|` +
		`\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{8}`)
	longWord = regexp.MustCompile(`[A-Za-z0-9]{16,}|[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}`)
	// harmless is a truth value, a small number, a word or a path.
	harmless = regexp.MustCompile(`^(?:|[0-9]{1,5}|[a-z][a-z_-]{0,14}[0-9]?|[A-Z]{1,8}|True|False|[~.]*/.*)$`)
	// onlyReference is a value that only names a variable of the host.
	onlyReference = regexp.MustCompile(`^\$\{env:\w+\}$`)
	authScheme    = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
	nameAndValue  = regexp.MustCompile(`(?s)^(-{0,2}[A-Za-z_][\w.-]*)(=|: *)([^/].*)$`)
	// Beside a user's name, -p gives a password, unless it gives ports.
	userFlag  = regexp.MustCompile(`^(?:-u|--user|--username)(?:=|$)`)
	ports     = regexp.MustCompile(`^(?:[\d.]+:){0,2}\d{1,5}$`)
	notInKeys = regexp.MustCompile(`[^a-z0-9]+`)
)

type setting struct {
	value  string
	secret bool
}

func looksSecret(text string) bool {
	return secretInText.MatchString(text) || slices.ContainsFunc(longWord.FindAllString(text, -1), func(word string) bool {
		return strings.ContainsAny(word, "0123456789") || len(word) >= 32
	})
}

// isHarmless reports whether a variable or a header is surely no secret. Treating
// all as secrets would have every "1" and "true" redacted from the logs.
func isHarmless(name, value string) bool {
	return slices.Contains([]string{"", "0", "1", "true", "false"}, value) ||
		harmless.MatchString(value) && !secretName.MatchString(name) && !looksSecret(value)
}

// namedValue returns the manifest's text for a value that goes to the config even if it seems harmless.
func (d *draft) namedValue(text string, at place) string {
	scheme := authScheme.FindString(text) // without it, the token is also redacted where it stands alone
	return scheme + d.replaceInputs(text[len(scheme):], func(piece string) string {
		if piece = d.translate(piece, at); piece == "" || onlyReference.MatchString(piece) {
			return piece
		}
		isSeparator := len(piece) < 3 && piece != text // between two variables
		return d.addSetting(at.name, piece, !isSeparator && !isHarmless(at.name, piece))
	})
}

// inlineValue returns the manifest's text for a value that stays there, unless it looks like a secret.
func (d *draft) inlineValue(text string, at place) string {
	return d.replaceInputs(text, func(piece string) string {
		piece = d.translate(piece, at)
		// What the workspace is called says nothing of the value.
		if secret := looksSecret(strings.ReplaceAll(piece, d.dir+"/", "/")) && !disk.Exists(piece); secret || strings.Contains(piece, "${config.") || strings.Contains(piece, "${data_dir}") {
			return d.addSetting(at.name, piece, secret)
		}
		return piece
	})
}

// openValue returns the manifest's text for a value that is no secret, however it looks.
func (d *draft) openValue(text, name string) string {
	return d.replaceInputs(text, func(piece string) string { return d.translate(piece, place{name: name}) })
}

// argument returns the manifest's text for the argument that follows before.
func (d *draft) argument(before []string, arg string, at place) string {
	flag := ""
	if len(before) > 0 && strings.HasPrefix(before[len(before)-1], "-") && !strings.Contains(before[len(before)-1], "=") {
		flag = before[len(before)-1]
	}
	switch parts := nameAndValue.FindStringSubmatch(arg); {
	case d.typed && strings.Contains(arg, "${"):
		return arg
	case at.script:
	case flag == "-p" && slices.ContainsFunc(before, userFlag.MatchString) && !ports.MatchString(arg):
		at.name = "password"
		return d.namedValue(arg, at)
	case secretName.MatchString(flag) && !strings.HasPrefix(arg, "--"):
		at.name = flag
		return d.namedValue(arg, at)
	case parts != nil && (secretName.MatchString(parts[1]) || slices.Contains([]string{"-e", "--env", "-H", "--header"}, flag)):
		at.name = parts[1]
		return parts[1] + parts[2] + d.namedValue(parts[3], at)
	}
	return d.inlineValue(arg, at)
}

// addSetting puts a value into the config, and returns the reference to it.
func (d *draft) addSetting(name, value string, secret bool) string {
	base := cmp.Or(strings.Trim(notInKeys.ReplaceAllString(strings.ToLower(name), "_"), "_"), "value")
	key, wanted := base, setting{value, secret}
	for n := 2; ; n++ {
		if known, taken := d.settings[key]; !taken || known == wanted {
			break
		}
		key = fmt.Sprint(base, "_", n)
	}
	d.settings[key] = wanted
	return "${config." + key + "}"
}

func (d *draft) configSchema() object {
	if len(d.settings) == 0 {
		return nil
	}
	properties := object{}
	for key, s := range d.settings {
		property := object{"type": "string"}
		if s.secret {
			property["writeOnly"] = true
		}
		properties[key] = property
	}
	return object{"type": "object", "properties": properties, "required": keys(d.settings)}
}
