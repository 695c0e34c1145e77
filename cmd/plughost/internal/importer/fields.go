package importer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// fields reads a server's fields by any of their names, and keeps the first error. None quotes a value.
type fields struct {
	values object
	asked  []string
	err    error
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) take(names ...string) (name string, value any) {
	f.asked = append(f.asked, names...)
	for _, name := range names {
		if value := f.values[name]; value != nil {
			return name, value
		}
	}
	return "", nil
}

// unused returns the names of the fields that were never read, and are not empty or false.
func (f *fields) unused() []string {
	return slices.DeleteFunc(keys(f.values), func(name string) bool {
		list, isList := f.values[name].([]any)
		return slices.Contains(f.asked, name) || f.values[name] == nil || f.values[name] == false || isList && len(list) == 0
	})
}

// scalar takes a number or a truth value for its text, as in "PORT": 8080.
func (f *fields) scalar(name string, value any) string {
	switch value.(type) {
	case nil:
		return ""
	case string, bool, json.Number, int64, float64:
		return fmt.Sprint(value)
	}
	f.fail("%s: want a string", name)
	return ""
}

func (f *fields) text(names ...string) string { return f.scalar(f.take(names...)) }

func (f *fields) flag(name string, fallback bool) bool {
	text := f.text(name)
	if text == "" {
		return fallback
	}
	flag, err := strconv.ParseBool(text)
	if err != nil {
		f.fail("%s: want true or false", name)
	}
	return flag
}

func (f *fields) number(name string) float64 {
	text := f.text(name)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil && text != "" {
		f.fail("%s: want a number", name)
	}
	return number
}

func (f *fields) list(names ...string) (texts []string) {
	name, value := f.take(names...)
	items, ok := value.([]any)
	if !ok && value != nil {
		f.fail("%s: want a list of strings", name)
	}
	for i, item := range items {
		texts = append(texts, f.scalar(fmt.Sprintf("%s[%d]", name, i), item))
	}
	return texts
}

func (f *fields) table(names ...string) map[string]string {
	name, value := f.take(names...)
	members, ok := value.(object)
	if !ok && value != nil {
		f.fail("%s: want an object of strings", name)
	}
	texts := map[string]string{}
	for _, key := range keys(members) {
		if members[key] != nil {
			texts[key] = f.scalar(name+"."+key, members[key])
		}
	}
	return texts
}
