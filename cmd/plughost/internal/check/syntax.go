package check

import (
	"context"
	"errors"

	"github.com/plughost/plughost/loader"
)

// checkSyntax takes all plugins at once, since most checks start a process.
func checkSyntax(plugins []*Plugin) {
	var folders []*loader.Folder
	for _, p := range plugins {
		folders = append(folders, &loader.Folder{Dir: p.Dir, Manifest: p.manifest})
	}
	for i, err := range loader.CheckSyntax(context.Background(), folders) {
		if p := plugins[i]; errors.Is(err, loader.ErrUnchecked) {
			p.Warnings = append(p.Warnings, err.Error())
		} else {
			p.addProblem(err)
		}
	}
}
