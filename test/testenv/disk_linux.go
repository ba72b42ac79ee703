package testenv

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// SmallDisk returns an empty folder on a file system of its own that holds size bytes.
func SmallDisk(t TB, size int) string {
	t.Helper()
	dir := tempDir(t, "disk")
	err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=0700", size))
	if errors.Is(err, unix.EPERM) {
		missing(t, "the right to mount a file system")
	}
	must(t, "mount a file system", err)
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}
