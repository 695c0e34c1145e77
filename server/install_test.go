package server_test

import (
	"context"
	"encoding/json"
)

// installer stands in for the program's own, which e2e/folders tests.
type installer struct{}

const installReport = `{"plugin": "a", "dir": "plugins/a", "source": "npm:a", "hooks": [], "reaches": [], "needs": [], "notes": [], "changed": true}`

func (installer) Add(context.Context, string, json.RawMessage) (any, error) {
	return json.RawMessage(installReport), nil
}

func (installer) Update(context.Context, string, string, json.RawMessage) (any, error) {
	return json.RawMessage(installReport), nil
}

func (installer) Import(context.Context, string, json.RawMessage) (any, error) {
	return json.RawMessage(`{"imported": [], "skipped": [{"server": "a", "reason": "it exists"}]}`), nil
}
