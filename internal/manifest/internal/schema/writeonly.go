package schema

// HasSecrets reports whether [Schema.MarkSecrets] could find any, so that a
// value need not be decoded in vain.
func (s *Schema) HasSecrets() bool { return len(s.writeOnly) > 0 }
