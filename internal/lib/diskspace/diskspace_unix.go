//go:build unix

package diskspace

import "golang.org/x/sys/unix"

// Free returns the bytes that this user may still write in dir.
func Free(dir string) (uint64, error) {
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return 0, err
	}
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if stat.Files > 0 && stat.Ffree == 0 {
		return 0, err // no file can be made
	}
	return stat.Bavail * uint64(stat.Bsize), err
}
