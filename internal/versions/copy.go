package versions

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/plughost/plughost/internal/disk"
)

// copyTree copies a user's folder to dir, as read-only files. A file whose
// fingerprint is in stored is linked from there instead.
func copyTree(ctx context.Context, tree *Tree, dir string, stored map[string]string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for _, entry := range tree.Entries {
		to := filepath.Join(dir, entry.Path)
		err := ctx.Err()
		switch {
		case err != nil:
		case entry.Kind == Directory:
			err = os.Mkdir(to, 0o755)
		case entry.Kind == Link:
			err = os.Symlink(entry.Target, to)
		default:
			if same, ok := stored[entry.Fingerprint()]; !ok || os.Link(same, to) != nil {
				err = copyVerified(ctx, filepath.Join(tree.Source, entry.Path), to, &entry, buffer)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyVerified(ctx context.Context, from, to string, entry *Entry, buffer []byte) error {
	source, err := disk.OpenRegular(from)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, disk.ErrNotRegular) {
		return ErrChanged
	}
	if err != nil {
		return err
	}
	defer source.Close()
	mode := fs.FileMode(0o444)
	if entry.Kind == Executable {
		mode = 0o555
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.CopyBuffer(io.MultiWriter(file, hash), cancelable{ctx, io.LimitReader(source, entry.Size+1)}, buffer)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if [sha256.Size]byte(hash.Sum(nil)) != entry.Sum {
		return ErrChanged
	}
	return nil
}

// cancelable lets a shutdown interrupt the copy of a file of many gigabytes.
type cancelable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancelable) Read(into []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(into)
}
