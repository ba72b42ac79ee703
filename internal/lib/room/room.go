// Package room tells how much can still be written to a folder.
package room

import "fmt"

// least is the room below which a disk counts as full: a commit or a small payload may already fail.
const least = 1 << 20

// Check returns the bytes that this user may still write in dir, or why there are none to speak of.
func Check(dir string) (free uint64, err error) {
	if free, err = Free(dir); err == nil && free < least {
		err = fmt.Errorf("its disk is full, with %d bytes free", free)
	}
	return free, err
}
