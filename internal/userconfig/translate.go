package userconfig

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

const optionPrefix = "user_config."

// A Translator rewrites the strings of a server's entry as those of a manifest.
type Translator struct {
	Options Options
	// Variable returns what a manifest has in place of ${name}, or false if that is mere text.
	Variable func(name string) (string, bool)
}

var (
	onlyOption = regexp.MustCompile(`^\$\{user_config\.[^{}]+\}$`)
	flagOption = regexp.MustCompile(`^--?[\w.-]+=\$\{user_config\.[^{}]+\}$`)
)

// Text translates a string in which an option that is not set becomes empty.
func (t Translator) Text(text string) (string, error) { return t.translate(text, false) }

// Value translates the value of a variable, which is left out if it is only an option that is not set.
func (t Translator) Value(text string) (string, error) {
	return t.translate(text, onlyOption.MatchString(text))
}

// Header translates the value of a header, which is left out if it holds an option that is not set.
func (t Translator) Header(text string) (string, error) { return t.translate(text, true) }

// Argument translates args[i]. One whose option is not set is left out only
// where that cannot give another argument a new meaning.
func (t Translator) Argument(args []string, i int) (string, error) {
	followsFlag := i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
	isLastOperand := onlyOption.MatchString(args[i]) && i == len(args)-1 && !followsFlag
	return t.translate(args[i], isLastOperand || flagOption.MatchString(args[i]))
}

func (t Translator) translate(text string, mayBeLeftOut bool) (string, error) {
	var result strings.Builder
	for {
		before, after, _ := strings.Cut(text, "${")
		inside, rest, closed := reference.CutClosed(after)
		if !closed {
			return result.String() + Literal(text), nil
		}
		written, err := t.variable(inside, mayBeLeftOut)
		if err != nil {
			return "", err
		}
		if strings.HasSuffix(before, "$") && reference.KindOf(strings.TrimPrefix(written, "${"), kinds()) != "" {
			return "", fmt.Errorf(`a "$" cannot stand right before ${%s}; make it part of the value`, jsondoc.Shorten(inside))
		}
		result.WriteString(before + written)
		text = rest
	}
}

// variable translates what stands between "${" and "}".
func (t Translator) variable(inside string, mayBeLeftOut bool) (string, error) {
	name, fallback, hasFallback := strings.Cut(inside, reference.Fallback)
	written, known := t.Variable(name)
	if key, isOption := strings.CutPrefix(name, optionPrefix); isOption {
		o, declared := t.Options.find(key)
		switch written, known = "${"+reference.Config+key+"}", true; {
		case !declared:
			return "", fmt.Errorf("there is no option %s; declare it, or write the value itself", jsondoc.Describe(key))
		case o.Multiple, o.mayBeUnset() && mayBeLeftOut && !hasFallback:
			return "${" + reference.Config + key + reference.Each + "}", nil
		case o.mayBeUnset():
			hasFallback = true
		}
	}
	if !known {
		return Literal("${" + inside + "}"), nil
	}
	if kind := reference.KindOf(strings.TrimPrefix(written, "${"), kinds()); !hasFallback || kind != reference.Env && kind != reference.Config {
		return written, nil
	}
	fallback, err := t.Text(fallback)
	return strings.TrimSuffix(written, "}") + reference.Fallback + fallback + "}", err
}

func (o Option) mayBeUnset() bool { return !o.Required && o.Default == nil }

func kinds() []string {
	return []string{reference.Env, reference.Config, reference.DataDir, reference.PluginDir}
}

// Literal returns the string of a manifest that stands for exactly text.
func Literal(text string) string {
	for _, kind := range kinds() {
		text = strings.ReplaceAll(text, "${"+kind, "$${"+kind)
	}
	return text
}
