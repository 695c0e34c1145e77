package jsondoc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ReadFile reads a regular file, up to one byte past MaxSize, so that [Parse]
// can tell that it is too large. Its errors leave out the path.
func ReadFile(path string) ([]byte, error) { return readFile(os.OpenFile, path) }

// ReadFileIn is [ReadFile] for a file of dir. It follows no link that leaves dir.
func ReadFileIn(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer root.Close()
	return readFile(root.OpenFile, name)
}

func readFile(open func(string, int, fs.FileMode) (*os.File, error), name string) ([]byte, error) {
	// A link may lead to a named pipe, which is not to block, or to a terminal, which is not to become ours.
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer file.Close()
	if err := CheckRegular(file.Stat()); err != nil {
		return nil, err
	}
	source, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	return source, WithoutPath(err)
}

// CheckRegular takes the result of a stat, and says why it is not that of a regular file.
func CheckRegular(info fs.FileInfo, err error) error {
	if err == nil && !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	return WithoutPath(err)
}

// WithoutPath drops the path from an error, since it may be that of a private copy.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
