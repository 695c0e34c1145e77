package disk

import (
	"errors"
	"io"
	"os"
)

// CopyFile copies a regular file, with its permissions, to a path where there is none.
func CopyFile(from, to string) error {
	original, err := OpenRegular(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Close())
}
