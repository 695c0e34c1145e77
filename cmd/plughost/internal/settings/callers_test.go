package settings_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/server"
)

func TestCallersReachTheServer(t *testing.T) {
	t.Setenv("ANNS_TOKEN", "from-the-variable\n")
	digest := strings.Repeat("1", 64) // YAML would take it for a number
	s, err := load(t, `callers:
  ann@example.test: {token: "${env:ANNS_TOKEN}", tools: [crm/*], agents: [default], rate: 60/min, self_approve: true}
  pat: {token_sha256: `+digest+`, role: approver}
  default: {tools: []}
approvals: {expire: 5m}`)
	if err != nil {
		t.Fatal(err)
	}
	want := server.AccessSettings{ApprovalExpiry: 5 * time.Minute, Callers: map[string]server.Caller{
		"ann@example.test": {
			Token: "from-the-variable", Tools: []string{"crm/*"}, Agents: []string{"default"}, Rate: server.Rate{Calls: 60, Period: time.Minute}, SelfApprove: true,
		},
		"pat": {TokenSHA256: digest, Role: "approver"}, "default": {Tools: []string{}},
	}}
	if got, err := s.Access(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAMistakeInACallerIsNamedWithoutItsToken(t *testing.T) {
	const secret = "Zq7secret9"
	for text, want := range map[string]string{
		"ann: SECRET":                                    "callers.ann: must be a section",
		"ann:":                                           "with a token",
		"ann: {}":                                        `"plughost token ann" makes one`,
		"ann: {token:SECRET}":                            "a space is missing",
		"ann: {token: a, SECRET}":                        "unknown setting",
		"ann: {token: Bearer SECRET}":                    "callers.ann.token: must be one word",
		"ann: {token: ${env:A}}":                         `quote a value such as "${env:NAME}"`,
		"ann: {token: SECRET, tools: [*]}":               `quote a value that starts with "*"`,
		"ann: {token: $SECRET}":                          `write "${env:NAME}"`,
		`ann: {token: "${env:UNSET_TOKEN}"}`:             "the variable UNSET_TOKEN is not set",
		"ann: {token_sha256: SECRET}":                    "64 hexadecimal digits",
		"ann: {token: SECRET, role: Admin}":              "callers.ann.role: must be caller, viewer, approver or admin",
		"ann: {token: SECRET, rate: 60}":                 "such as 5/s",
		"ann: {token: SECRET, rate: 0/m}":                "from 1 up",
		"ann: {token: SECRET, tools: crm/*}":             "must be a list",
		"ann: {token: SECRET, tools: [crm/]}":            "callers.ann.tools",
		"ann: {token: SECRET, tools: ['!crm/erase']}":    "callers.ann.tools",
		"ann: {token: SECRET, tool: [crm/*]}":            `did you mean "tools"`,
		"ann: {token: SECRET, agents: [absent]}":         `there is no agent "absent"`,
		"ann:\n    token: SECRET\n    tools:\n    # - a": "write [] to allow none",
		"ann: {token: SECRET}\n  bob: {token: SECRET}":   "callers.bob: has the token of ann",
		"admin: {token: SECRET}":                         "choose another",
		"default: {token: SECRET}":                       "choose another",
		"a/b: {token: SECRET}":                           "a name has at most 64",
	} {
		s, err := load(t, "callers:\n  "+strings.ReplaceAll(text, "SECRET", secret))
		if err == nil {
			_, err = s.Access()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
