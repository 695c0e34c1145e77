package server_test

import (
	"strings"
	"testing"
)

func TestACodeSignsInOnceAndItsPassEndsAtSignOut(t *testing.T) {
	s := start(t, false)
	code := s.admin("POST /v1/sign-in/code", "").field("code")
	redeem := func(s testServer) answer {
		return s.send("", "POST /v1/sign-in", strings.NewReader(`{"code": "`+code+`"}`))
	}
	s.send(code, "GET /v1/journal", nil).want(401)
	redeem(start(t, false)).want(401)

	pass := redeem(s).field("token")
	redeem(s).want(401, "has been used")
	s.send(pass, "GET /v1/journal", nil).want(200)
	s.send(pass, "POST /v1/sign-in/code", nil).want(403, "token itself")

	s.send(pass, "DELETE /v1/sign-in", nil).want(200, `"signed_out":true`)
	s.send(pass, "GET /v1/journal", nil).want(401)
	s.admin("DELETE /v1/sign-in", "").want(200, `"signed_out":false`)
	s.admin("POST /v1/sign-in", `{"code": 1}`).want(400, "as a string")
}
