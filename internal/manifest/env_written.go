package manifest

// EnvAsWritten returns the "env" field as sorted NAME=value pairs, with no reference expanded.
func (m *Manifest) EnvAsWritten() (env []string) {
	for _, variable := range m.env {
		env = append(env, variable.key+"="+variable.text)
	}
	return env
}
