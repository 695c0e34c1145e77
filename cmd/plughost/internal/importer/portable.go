package importer

import (
	"errors"
	"os"
	"regexp"
)

// checkPortable refuses a server that needs the workspace or the home folder, which a host on another machine lacks.
func (d *draft) checkPortable() error {
	home, _ := os.UserHomeDir()
	text := append(indented(d.manifest), indented(d.server().Config)...)
	for _, dir := range []string{d.dir, home} {
		mentioned := regexp.MustCompile(`["\s=:,/']` + regexp.QuoteMeta(dir) + `["\s:,/']`)
		if dir != "" && (dir == d.manifest.MCP.Dir || dir != "/" && mentioned.Match(text)) {
			return errors.New("it uses files in " + dir + ", which is on this machine; write their absolute paths on the host, or import it there")
		}
	}
	return nil
}

// CheckPortableArgs refuses a server's typed arguments if one is a path from the working directory.
func CheckPortableArgs(args []string) error {
	d, err := convertTyped("server", "server", args)
	if err == nil && d.manifest.MCP.Dir != "" {
		return errors.New("an argument is a relative path, which cannot be used with --host; write the absolute path on the host")
	}
	return err
}
