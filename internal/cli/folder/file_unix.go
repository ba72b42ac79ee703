//go:build unix

package folder

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const noFollow = unix.O_NOFOLLOW | unix.O_NONBLOCK

// renameNew renames a file, and fails with fs.ErrExist rather than replace another.
func renameNew(from, to string) error {
	err := renameExclusive(from, to)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return linkAndRemove(from, to)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// linkAndRemove is renameNew for a file system that cannot do that in one step, such as NFS.
// A crash between the two leaves both names, and a repeat finishes the work.
func linkAndRemove(from, to string) error {
	if err := os.Link(from, to); err != nil && (!errors.Is(err, fs.ErrExist) || !isSameFile(from, to)) {
		return err
	}
	return os.Remove(from)
}

// hide has nothing to do, since a leading dot hides a name.
func hide(string) {}

func isOtherDisk(err error) bool { return errors.Is(err, unix.EXDEV) }

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func isBadName(err error) bool {
	return errors.Is(err, unix.ENAMETOOLONG) || errors.Is(err, unix.EILSEQ) || errors.Is(err, unix.EINVAL)
}
