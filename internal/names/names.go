// Package names is the rule by which a caller names what a plugin offers: by its
// qualified name, or by its bare name where only one plugin has that.
package names

import (
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// An Index finds things by name. A qualified name is "plugin/name", or the alias
// at a door that lists aliases. The zero value is empty.
type Index[T any] struct {
	things   map[string]T        // by qualified name
	meanings map[string][]string // the qualified names that a name may stand for
}

func (x *Index[T]) Add(qualified, bare string, thing T) {
	if x.things == nil {
		x.things, x.meanings = map[string]T{}, map[string][]string{}
	}
	x.things[qualified] = thing
	x.meanings[qualified] = append(x.meanings[qualified], qualified)
	x.meanings[bare] = append(x.meanings[bare], qualified)
}

func (x Index[T]) Qualified(name string) (thing T, found bool) {
	thing, found = x.things[name]
	return thing, found
}

// All returns everything that a name may mean, in the order in which it was added.
func (x Index[T]) All(name string) (things []T) {
	for _, qualified := range x.meanings[name] {
		things = append(things, x.things[qualified])
	}
	return things
}

// Resolve returns the one thing that a name means, among those that are usable.
// A nil usable admits all. The error is a NotFound, or a Conflict that lists the
// qualified names to choose from; kind, such as "tool", is for its text.
func (x Index[T]) Resolve(kind, name string, usable func(T) bool) (thing T, err error) {
	found := slices.DeleteFunc(slices.Clone(x.meanings[name]), func(qualified string) bool {
		return usable != nil && !usable(x.things[qualified])
	})
	switch len(found) {
	case 0:
		return thing, wire.Errorf(wire.NotFound, "unknown %s %.200q", kind, name)
	case 1:
		return x.things[found[0]], nil
	}
	return thing, wire.Errorf(wire.Conflict, "%s name %q is ambiguous; use %s", kind, name, strings.Join(found, " or "))
}
