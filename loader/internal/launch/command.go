package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/plughost/plughost/loader/internal/process"
)

// anyCommand finds a bare name on PATH, and a relative path in the copy.
func anyCommand(p Plugin) (process.Command, error) {
	name := p.Command[0]
	command := process.Command{Path: name, Args: p.Command[1:]}
	inFolder := filepath.Join(p.Dir, name)
	switch {
	case filepath.IsAbs(name):
	case strings.Contains(name, "/") && filepath.IsLocal(name):
		command.Path = inFolder
	case strings.Contains(name, "/"):
		command.Path = filepath.Join(p.SourceDir, name)
	default:
		var err error
		if command.Path, err = exec.LookPath(name); err != nil && exists(inFolder) {
			return command, fmt.Errorf("command %q is not on PATH: write %q for the file in the plugin's folder", name, "./"+name)
		} else if err != nil {
			return command, fmt.Errorf("command %q is not on PATH: install it, or give its full path", name)
		}
	}
	return command, nil
}

// Explain says why the system would not start the program at path, and how to mend that.
func Explain(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot run %s: it is not executable (try chmod +x)", path)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("cannot run %s: it is no program for this system (a script must start with a #! line)", path)
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot run %s: %w", path, err)
	case !exists(path):
		return fmt.Errorf("cannot run %s: there is no such file", path)
	}
	interpreter, isScript := strings.CutPrefix(firstLine(path), "#!")
	switch {
	case !isScript:
		return fmt.Errorf("cannot run %s: the dynamic loader that it was built for is missing", path)
	case strings.HasSuffix(interpreter, "\r"):
		return fmt.Errorf("cannot run %s: its #! line ends in a carriage return (save it with LF line endings)", path)
	}
	return fmt.Errorf("cannot run %s: install its interpreter, %q", path, strings.TrimSpace(interpreter))
}

func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	return strings.TrimSuffix(string(line), "\n")
}
