package configedit_test

import (
	"testing"

	"github.com/plughost/plughost/internal/configedit"
)

func TestASecretStaysSecretInAVersionThatDoesNotMarkIt(t *testing.T) {
	marking := configedit.Version{
		Manifest: manifestWith(t, `"config_schema": {"properties": {"key": {"writeOnly": true}, "pin": {"writeOnly": true}}}`),
		Source:   []byte(`{"key": "long enough", "pin": "${env:KEY}"}`),
	}
	renamed := configedit.Version{Manifest: manifestWith(t, ""), Source: []byte(`{"token": "long enough"}`)}
	shown := []byte(`{"key":"new","n":1,"token":"long enough"}`)

	both := configedit.SecretsOf([]configedit.Version{marking, renamed, {}}, nil)
	expect(t, both.Values, "[long enough]")
	expect(t, string(both.Redact(shown)), `{"key":"[redacted]","n":1,"token":"[redacted]"}`)

	later := configedit.SecretsOf([]configedit.Version{renamed}, both.Inherited)
	expect(t, string(later.Redact(shown)), `{"key":"new","n":1,"token":"[redacted]"}`)
	expect(t, configedit.SecretsOf([]configedit.Version{marking}, both.Inherited).Inherited, "[]")
	expect(t, string(configedit.Secrets{}.Redact(shown)), string(shown))
}
