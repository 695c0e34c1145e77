package packages

import (
	"cmp"
	"os"
	"strings"
)

// PythonSettings returns what has uv, or else pip, fetch as it does in a build: lines for a
// requirements file, and variables. Both may hold passwords.
func PythonSettings(withUV, ownIndex bool) (lines, env []string, err error) {
	pip, err := pipSettings()
	if withUV {
		env = pipSettingsForUV(pip)
	}
	return chooseIndex(pip, readUVSettings(), withUV, ownIndex).lines(), env, err
}

// chooseIndex lets either installer's index serve the other, if that has none.
func chooseIndex(pip map[string]string, uv uvSettings, withUV, ownIndex bool) index {
	chosen := indexOfPip(pip)
	if !chosen.isSet() || withUV && (uv.index.isSet() || uv.inFiles.isSet()) {
		chosen = uv.index
	}
	if ownIndex {
		chosen.url, chosen.off = "", false
	}
	return chosen
}

func pipSettingsForUV(pip map[string]string) (env []string) {
	for key, name := range map[string]string{"cert": "SSL_CERT_FILE", "client-cert": "SSL_CLIENT_CERT", "trusted-host": "UV_INSECURE_HOST", "proxy": "ALL_PROXY"} {
		if value := cmp.Or(os.Getenv(name), strings.Join(strings.Fields(pip[key]), " ")); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
