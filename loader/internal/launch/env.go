package launch

import (
	"os"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/redact"
)

// inherited returns the few variables that a plugin gets from the host.
func inherited() []string {
	env := []string{}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); isInherited(name) {
			env = append(env, variable)
		}
	}
	return env
}

func isInherited(name string) bool {
	switch name {
	case "PATH", "HOME", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TMP", "TEMP":
		return true
	}
	return strings.HasPrefix(name, "LC_") || slices.Contains(certificateVariables(), name) || slices.Contains(proxyVariables(), name)
}

func certificateVariables() []string {
	return []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
}

// proxyVariables may hold passwords.
func proxyVariables() []string {
	return []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}
}

// InheritedSecrets returns the passwords in the variables that plugins inherit.
func InheritedSecrets() (secrets []string) {
	for _, name := range proxyVariables() {
		secrets = append(secrets, redact.Credentials(name, os.Getenv(name))...)
	}
	return secrets
}

// toolEnv is the environment of the host's own tools, such as a compiler: all but its tokens.
func toolEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PLUGHOST_") })
}
