package statedir

import (
	"errors"
	"os"

	"github.com/plughost/plughost/internal/disk"
)

// The reserve is a file that holds disk space for records and rollbacks.
const (
	ReserveSize = 8 << 20
	// The reserve is given up in slices, because whatever filled the disk takes what is left over.
	reserveSlice = 512 << 10
)

// FillReserve makes the reserve whole, or fails if the disk has no room for that.
func (d *Dir) FillReserve() error {
	d.reserveMu.Lock()
	defer d.reserveMu.Unlock()
	file, err := os.OpenFile(d.Path(reserveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() >= ReserveSize {
		return err
	}
	return disk.Allocate(file, ReserveSize)
}

// WithReserve runs write, and again with one more slice of the reserve while it finds the disk full.
func (d *Dir) WithReserve(write func() error) error {
	for {
		if err := write(); !disk.Full(err) || !d.shrinkReserve() {
			return err
		}
	}
}

func (d *Dir) shrinkReserve() bool {
	d.reserveMu.Lock()
	defer d.reserveMu.Unlock()
	info, err := os.Stat(d.Path(reserveFile))
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(d.Path(reserveFile), max(0, info.Size()-reserveSlice)) == nil
}

// makeRoom frees a part of the reserve on a full disk, for the files that a host writes as it starts.
func (d *Dir) makeRoom() {
	probe := d.Path(tempDir, "room")
	// Without room the first write that needs it says so.
	_ = d.WithReserve(func() error {
		file, err := os.Create(probe)
		if err != nil {
			return err
		}
		return errors.Join(disk.Allocate(file, reserveSlice), file.Close(), os.Remove(probe))
	})
}
