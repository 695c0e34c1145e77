package manifest

import (
	"cmp"
	"errors"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

// An expansion replaces the references in the templates of one manifest.
type expansion struct {
	references reference.Expander
	host       hostEnvironment
	find       func(key string) (any, error)
	// each gives what a ${config.KEY*} with these values stands for, in the text at hand.
	each func(values []any) string
}

func (m *Manifest) newExpansion(config *Config, lookup func(string) (string, bool), dataDir string) *expansion {
	x := &expansion{host: hostEnvironment{lookup: lookup}, find: m.finder(config)}
	x.references = reference.Expander{Fallbacks: true, Lookups: reference.Lookups{
		reference.Env: x.host.read, reference.Config: x.config, reference.DataDir: dataDirLookup(dataDir),
	}}
	return x
}

// render replaces the references in what a manifest says to run or to reach.
func (x *expansion) render(m *Manifest) (*Expanded, error) {
	var problems Problems
	e := m.templates.render(func(t template) []string {
		texts, errs := x.texts(t)
		problems.add(m.file, t.faults(errs)...)
		return texts
	})
	e.Server = cmp.Or(e.Server, m.MCP) // a server of an Agent Plugins folder has no references
	return e, problems.Err()
}

// texts returns what becomes of a template. Only a ${config.KEY*} makes that none, or several.
func (x *expansion) texts(t template) (texts []string, errs []error) {
	if t.check == nil {
		return nil, nil // the field was left out
	}
	for i := 0; ; i++ {
		exhausted, repeats := false, false
		x.each = func(values []any) string {
			switch {
			case i >= len(values):
				exhausted = true
				return ""
			case t.repeats:
				repeats, values = true, values[i:i+1]
			}
			return joined(values)
		}
		text, errs := x.references.Expand(t.text, t.kinds...)
		switch {
		case errs != nil, exhausted && i > 0, t.omitEmpty && text == "":
			return texts, errs
		case exhausted:
			return nil, []error{t.check("")} // a program or a URL cannot be left out
		case i*len(t.text) > jsondoc.MaxSize:
			return nil, []error{errors.New("the list repeats it past the limit of 1 MiB")}
		}
		if err := t.check(text); err != nil || !repeats {
			return append(texts, text), []error{err}
		}
		texts = append(texts, text)
	}
}

func (x *expansion) config(key string) (string, error) {
	key, each := strings.CutSuffix(key, reference.Each)
	value, err := x.find(key)
	values, isList := value.([]any)
	switch {
	case !each && err == nil:
		return joined([]any{value}), nil
	case !each:
		return "", err
	case !isList && value != nil:
		values = []any{value}
	}
	return x.each(values), nil
}

// joined writes a string as it is and any other value as JSON, with commas between them.
func joined(values []any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		var isText bool
		if texts[i], isText = value.(string); !isText {
			texts[i] = string(jsondoc.Encode(value))
		}
	}
	return strings.Join(texts, ",")
}
