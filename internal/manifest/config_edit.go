package manifest

import (
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/edit"
	"github.com/plughost/plughost/internal/wire"
)

// An Edit is a change to a config as it is shown.
type Edit struct {
	whole *jsondoc.Node // or
	patch []edit.Operation
}

// ParseReplacement reads a whole config. As an edit it changes what differs from
// the config that is shown, and each "[redacted]" in it keeps a secret.
func ParseReplacement(source []byte) (Edit, error) {
	var problems Problems
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		return Edit{}, errors.New("the new config is empty; to remove every setting, send {}")
	}
	problems.add(ConfigFileName, faults...)
	return Edit{whole: root}, problems.asError()
}

// ParsePatch reads a JSON Patch.
func ParsePatch(source []byte) (change Edit, err error) {
	var problems Problems
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		return Edit{}, errors.New(`the patch is empty; send a list such as [{"op": "add", "path": "/ttl", "value": 600}]`)
	}
	if len(faults) == 0 {
		change.patch, faults = edit.ReadPatch(root)
	}
	problems.add("patch", faults...)
	return change, problems.asError()
}

// Shown is the config that an edit was made from.
type Shown struct {
	// Manifest gives it its defaults and secrets.
	Manifest *Manifest
	// Source is its text, and JSON what an editor sees of it. Without JSON, no
	// config is in force, and all that the file holds counts as secret.
	Source []byte
	JSON   json.RawMessage
	// Secrecy is that of all versions of the plugin.
	Secrecy Secrecy
}

// Apply returns file with the edit made, and every other byte as it was. The file
// may have changes that are not in force: an edit that would lose one is a
// Conflict. The result is not checked against the schema.
func (s Shown) Apply(change Edit, file []byte) ([]byte, error) {
	return s.apply(change, file, false)
}

// Alone returns Source with an edit made that Apply has accepted. It leaves out
// the operations on what only the file has.
func (s Shown) Alone(change Edit) ([]byte, error) { return s.apply(change, s.Source, true) }

func (s Shown) apply(change Edit, file []byte, skipsMissing bool) ([]byte, error) {
	document, faults := jsondoc.Open(file)
	if document == nil {
		var problems Problems
		problems.add(ConfigFileName, faults...)
		return nil, wire.Errorf(wire.Conflict, "the file cannot be read, and an edit would lose what it holds; mend it first:\n%v", problems.asError())
	}
	draft := edit.New(s.base(), document)
	if change.whole != nil {
		if err := draft.Put(change.whole); err != nil {
			return nil, err
		}
	}
	for _, step := range change.patch {
		err := draft.Apply(step)
		if _, missing := errors.AsType[edit.Missing](err); err != nil && !(missing && skipsMissing) {
			return nil, err
		}
	}
	edited := draft.File(s.Manifest.complete)
	if edited == nil {
		return file, nil
	}
	return edited, s.checkHidden(edited, draft.MovedSecrets())
}

func (s Shown) base() *edit.Base {
	if s.JSON == nil {
		return nil
	}
	// This config has passed its checks.
	written, _ := parseConfig(s.Source)
	complete, _ := s.Manifest.complete(written.Value)
	shown, _ := jsondoc.Decode(s.JSON)
	return &edit.Base{Written: written.Value, Complete: complete, Shown: shown}
}

// checkHidden refuses a config that would show what is at one of these places.
// It comes before any other check, whose error could quote the value.
func (s Shown) checkHidden(source []byte, places []jsondoc.Path) error {
	written, _ := parseConfig(source)
	if len(places) == 0 || written == nil {
		return nil
	}
	secrets := s.Secrecy.marked(written.Value)
	if rules := s.Manifest.configSchema; rules != nil {
		rules.MarkSecrets(written.Value, secrets)
	}
	for _, path := range places {
		if node := written.Find(path...); node != nil && !secrets.Covers(path) && envNamesIn(node.Value) == nil {
			return wire.Errorf(wire.Invalid, "%s: a secret cannot be moved or copied to a place that is shown", jsondoc.Describe(path.Pointer()))
		}
	}
	return nil
}
