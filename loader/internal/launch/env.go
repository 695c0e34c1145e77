package launch

import (
	"os"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/redact"
)

// The host's variables that a plugin inherits, besides LC_*.
var (
	basicVariables       = []string{"PATH", "HOME", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TMP", "TEMP"}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
	proxyVariables       = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}
)

// inherited returns the few variables that a plugin gets from the host.
func inherited() (env []string) {
	names := slices.Concat(basicVariables, certificateVariables, proxyVariables)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains(names, name) || strings.HasPrefix(name, "LC_") {
			env = append(env, variable)
		}
	}
	return env
}

// InheritedSecrets returns the passwords in the variables that plugins inherit.
func InheritedSecrets() (secrets []string) {
	for _, name := range proxyVariables {
		secrets = append(secrets, redact.Credentials(name, os.Getenv(name))...)
	}
	return secrets
}

// toolEnv is the environment of the host's own tools, such as a compiler: all but its tokens.
func toolEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PLUGHOST_") })
}
