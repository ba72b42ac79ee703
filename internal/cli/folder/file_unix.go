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
	switch err := os.Link(from, to); {
	case errors.Is(err, unix.EPERM) || errors.Is(err, errors.ErrUnsupported):
		return lookAndRename(from, to)
	case err != nil && (!errors.Is(err, fs.ErrExist) || !isSameFile(from, to)):
		return err
	}
	return os.Remove(from)
}

// lookAndRename does as mv -n where no link can be made: many FUSE file systems have none, and Linux
// links no file of another user that cannot be written. Only a file that appears between its two steps is replaced.
func lookAndRename(from, to string) error {
	if taken, err := exists(to); err != nil {
		return err
	} else if taken {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}

// hide has nothing to do, since a leading dot hides a name.
func hide(string) {}

func isOtherDisk(err error) bool { return errors.Is(err, unix.EXDEV) }

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func isBadName(err error) bool {
	return errors.Is(err, unix.ENAMETOOLONG) || errors.Is(err, unix.EILSEQ) || errors.Is(err, unix.EINVAL)
}
