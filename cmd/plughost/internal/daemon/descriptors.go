package daemon

import (
	"os"
	"strconv"
	"syscall"
)

// keepDescriptorsPrivate stops the files that this program inherited from being
// passed on to plugins, which could use them whatever their confinement.
func keepDescriptorsPrivate() {
	open, _ := os.ReadDir("/dev/fd") // without /dev/fd they cannot be listed
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
