// Package diskspace tells how much can still be written to a folder. A folder that
// this user may not write in is an error, however empty its disk is. A library's
// figure for free space would not tell that.
package diskspace

import "fmt"

// minFree is the space below which a disk counts as full, since a small write may already fail.
const minFree = 1 << 20

// Check returns the bytes that this user may still write in dir, and an error if the disk is as good as full.
func Check(dir string) (free uint64, err error) {
	if free, err = Free(dir); err == nil && free < minFree {
		err = fmt.Errorf("its disk is full, with %d bytes free", free)
	}
	return free, err
}
