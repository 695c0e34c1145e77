package snapshot

import (
	"crypto/sha256"
	"errors"
	"io"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// file is an entry that waits for its hash.
type file struct {
	tree  *versions.Tree
	index int
	stamp stamp
}

// hashFiles fills in each file's sum, and returns the sums that the next call
// may trust. The stamps were taken after began.
func hashFiles(files []file, known map[stamp][sha256.Size]byte, began time.Time) (map[stamp][sha256.Size]byte, error) {
	sums := make(map[stamp][sha256.Size]byte, len(files))
	buffer := make([]byte, 32<<10)
	var failure error
	for _, f := range files {
		entry := &f.tree.Entries[f.index]
		sum, ok := known[f.stamp]
		if !ok {
			var err error
			if sum, err = hashFile(f.tree.Source+"/"+entry.Path, entry.Size, buffer); err != nil {
				// A file that has just gone keeps a sum that no copy can match.
				if failure == nil && !disk.Vanished(err) && !errors.Is(err, disk.ErrNotRegular) {
					failure = err
				}
				continue
			}
		}
		entry.Sum = sum
		if f.stamp.reliable(began) {
			sums[f.stamp] = sum
		}
	}
	return sums, failure
}

func hashFile(path string, size int64, buffer []byte) (sum [sha256.Size]byte, err error) {
	file, err := disk.OpenRegular(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, io.LimitReader(file, size), buffer)
	return [sha256.Size]byte(hash.Sum(nil)), err
}
