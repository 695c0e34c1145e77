// Package configedit shows a plugin's config without its secrets, and applies an
// edit of what was shown to the file.
//
// The two differ. What is shown has defaults and lacks secrets. The file has
// comments, references, and perhaps changes that are not in force. An edit
// changes only the values that it is about, and every other byte stays.
package configedit

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// An Edit is a change to a config as it is shown.
type Edit struct{ patch []operation }

// ParseReplacement reads a whole config. As an edit it changes what differs from
// the config that is shown, and each "[redacted]" in it keeps a secret.
func ParseReplacement(source []byte) (Edit, error) {
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		return Edit{}, errors.New("the new config is empty; to remove every setting, send {}")
	}
	return Edit{[]operation{{op: "replace", value: root}}}, errorOf(manifest.ConfigFileName, faults)
}

// ParsePatch reads a JSON Patch.
func ParsePatch(source []byte) (edit Edit, err error) {
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		return Edit{}, errors.New(`the patch is empty; send a list such as [{"op": "add", "path": "/ttl", "value": 600}]`)
	}
	if len(faults) == 0 {
		edit.patch, faults = readPatch(root)
	}
	return edit, errorOf("patch", faults)
}

func errorOf(file string, faults []jsondoc.Fault) error {
	var problems manifest.Problems
	for _, f := range faults {
		problems = append(problems, manifest.Problem{File: file, Line: f.Line, Field: f.Field, Message: f.Message})
	}
	return problems.Err()
}

// Base is the config that an edit was made from.
type Base struct {
	Manifest *manifest.Manifest
	Source   []byte          // the config in force, as written
	Shown    json.RawMessage // nil if nothing has been shown
	Secrets  Secrets
}

// Apply returns file with the edit made, and every other byte as it was. The file
// may have changes that are not in force: an edit that would lose one is a
// Conflict. The result is not checked against the schema.
func (b Base) Apply(edit Edit, file []byte) ([]byte, error) { return b.apply(edit, file, false) }

// ApplyToSource returns Source with an edit made that [Base.Apply] has accepted.
// It leaves out the operations on what only the file has.
func (b Base) ApplyToSource(edit Edit) ([]byte, error) { return b.apply(edit, b.Source, true) }

func (b Base) apply(edit Edit, file []byte, skipsMissing bool) (edited []byte, err error) {
	document, faults := jsondoc.Open(file)
	if document == nil {
		return nil, wire.Errorf(wire.Conflict, "the file cannot be read, and an edit would lose what it holds; mend it first:\n%v", errorOf(manifest.ConfigFileName, faults))
	}
	d := newDraft(b, document)
	for _, step := range edit.patch {
		err := d.apply(step)
		if _, missing := errors.AsType[missingError](err); err != nil && !(missing && skipsMissing) {
			return nil, err
		}
	}
	if edited = d.write(b.Manifest); edited == nil {
		return file, nil
	}
	return edited, b.checkStillSecret(edited, d.movedSecrets())
}

// checkStillSecret refuses a config that would show what is at one of these paths.
// It comes before any other check, whose error could quote the value.
func (b Base) checkStillSecret(source []byte, paths []jsondoc.Path) error {
	written, _ := jsondoc.ParseOptional(source)
	if len(paths) == 0 || written == nil {
		return nil
	}
	secrets := markedBy(written.Value, append(slices.Clip(b.Secrets.manifests), b.Manifest)...)
	for _, path := range paths {
		if node := written.Find(path...); node != nil && !secrets.Covers(path) && reference.EnvNames(node.Value) == nil {
			return wire.Errorf(wire.Invalid, "%s: a secret cannot be moved or copied to a place that is shown", jsondoc.Describe(path.Pointer()))
		}
	}
	return nil
}
