package importer

import (
	"os"
	"strings"
)

// WriteServer writes into dir the manifest of a server whose arguments the user has typed, in the
// working directory. As in an import, secrets go to the config, and relative paths keep their meaning.
func WriteServer(dir, name, version, program string, args []string) (notes []string, err error) {
	d, err := convertTyped(name, program, args)
	if err != nil {
		return nil, err
	}
	s := d.server()
	s.Manifest.Name, s.Manifest.Version = name, version
	s.Incomplete = strings.Contains(strings.Join(args, " "), "${")
	if len(s.Secrets) > 0 {
		s.Notes = append(s.Notes, "secrets in config.json: "+strings.Join(s.Secrets, ", "))
	}
	return s.Notes, s.writeFiles(dir)
}

func convertTyped(name, program string, args []string) (*draft, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	list := []any{}
	for _, arg := range args {
		list = append(list, arg)
	}
	return convert(entry{workspace: workspace{dir: here}, name: name, value: object{"command": program, "args": list}, literal: true, typed: true})
}
