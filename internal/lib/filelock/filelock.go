// Package filelock takes exclusive locks that the operating system drops when
// their process ends, so that a crash never leaves one behind.
package filelock

import (
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"
)

// ErrHeld means that someone else holds the lock, in this process or another.
var ErrHeld = errors.New("the lock is held")

// TryLock locks the file at path without waiting, and creates it if need be.
// The caller must keep release until it is done, since the lock ends when
// release is garbage collected. The file stays: removing it would let two
// processes lock two different files.
func TryLock(path string) (release func() error, err error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDWR|os.O_CREATE)) // NFS locks only what is open for writing
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrHeld
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return lock.Unlock, nil
}
