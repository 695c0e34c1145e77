package sandbox

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here. The system calls
// are made directly because libraries confine every thread of the caller.
const (
	landlockRefer       = 2
	landlockTruncate    = 3
	landlockTCP         = 4
	landlockIoctl       = 5
	landlockScopes      = 6
	landlockUnixSockets = 9
	landlockUDP         = 10
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// writeRights are all but the making of devices.
	writeRights = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// fileRights are those that apply to what is not a directory.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// forbidden returns all that a version of Landlock can forbid. The network
// rights matter only where there are neither namespaces nor seccomp.
func forbidden(version int, network bool) unix.LandlockRulesetAttr {
	since := func(first int, rights uint64) uint64 {
		if version < first {
			return 0
		}
		return rights
	}
	all := unix.LandlockRulesetAttr{
		Handled_access_fs: (unix.LANDLOCK_ACCESS_FS_REFER - 1) |
			since(landlockRefer, unix.LANDLOCK_ACCESS_FS_REFER) |
			since(landlockTruncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE) |
			since(landlockIoctl, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV) |
			since(landlockUnixSockets, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX),
		Scoped: since(landlockScopes, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET|unix.LANDLOCK_SCOPE_SIGNAL),
	}
	if !network {
		all.Handled_access_net = since(landlockTCP, unix.LANDLOCK_ACCESS_NET_BIND_TCP|unix.LANDLOCK_ACCESS_NET_CONNECT_TCP) |
			since(landlockUDP, unix.LANDLOCK_ACCESS_NET_BIND_UDP|unix.LANDLOCK_ACCESS_NET_CONNECT_SEND_UDP)
	}
	return all
}

// applyLandlock confines the calling thread.
func applyLandlock(version int, access Access) error {
	all := forbidden(version, access.Network)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&all)), unsafe.Sizeof(all), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	for rights, paths := range map[uint64][]string{
		readRights:  append(SystemFiles(), access.Read...),
		writeRights: append(writableDevices(), access.Write...),
	} {
		for _, path := range paths {
			if err := allow(ruleset, path, rights&all.Handled_access_fs); err != nil {
				return fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == unix.ENOENT || err == unix.ENOTDIR || err == unix.EACCES {
		return nil // out of the host's reach too
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func writableDevices() []string { return []string{"/dev/null", "/dev/zero", "/dev/full"} }
