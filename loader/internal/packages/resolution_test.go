package packages

import "testing"

func TestALoginGoesOnlyWhereItWasWritten(t *testing.T) {
	r := &Recipe{files: map[string][]byte{"requirements.txt": []byte(`
		--index-url https://u:INDEX@git.corp
		git+https://u:LIB@git.corp/org/lib@main
		git+https://u:EXTRA@git.corp/org/lib-extra.git#egg=extra`)}}
	for address, want := range map[string]string{
		"git+https://git.corp/org/lib":              "git+https://u:LIB@git.corp/org/lib",
		"git+https://git.corp/org/lib.git#abc":      "git+https://u:LIB@git.corp/org/lib.git#abc",
		"git+https://git.corp/org/lib-extra":        "git+https://u:EXTRA@git.corp/org/lib-extra",
		"https://git.corp/org/library.tgz":          "https://u:INDEX@git.corp/org/library.tgz",
		"https://git.corp.example/org/lib":          "https://git.corp.example/org/lib",
		"https://git.corp:8443/org/lib":             "https://git.corp:8443/org/lib",
		"https://mirror.example/?https://git.corp/": "https://mirror.example/?https://git.corp/",
	} {
		if got := r.withLogin(address); got != want {
			t.Errorf("%s becomes %s, want %s", address, got, want)
		}
	}
}
