package manifest

// KeepSecrets returns previous after an edit that sends back what was shown of it.
func KeepSecrets(shown, previous []byte) ([]byte, error) {
	change, err := ParseReplacement(shown)
	if err != nil {
		return nil, err
	}
	return Shown{Manifest: &Manifest{}, Source: previous, JSON: shown}.Apply(change, previous)
}
