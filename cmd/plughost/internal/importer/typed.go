package importer

import (
	"os"
	"strings"
)

// WriteServer writes into dir the manifest of a server whose arguments the user has typed, in the
// working directory. As in an import, secrets go to the config, and relative paths keep their meaning.
func WriteServer(dir, name, version, program string, args []string) (notes []string, err error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	list := []any{}
	for _, arg := range args {
		list = append(list, arg)
	}
	d, err := convert(entry{workspace: workspace{dir: here}, name: name, value: object{"command": program, "args": list}, literal: true, typed: true})
	if err != nil {
		return nil, err
	}
	d.manifest.Name, d.manifest.Version = name, version
	d.incomplete = strings.Contains(strings.Join(args, " "), "${")
	if secrets := d.summary(dir).Secrets; len(secrets) > 0 {
		d.note("secrets in config.json: %s", strings.Join(secrets, ", "))
	}
	return d.notes, d.writeFiles(dir)
}
