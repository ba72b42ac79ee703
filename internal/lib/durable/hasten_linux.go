package durable

import (
	"os"

	"golang.org/x/sys/unix"
)

// Hasten starts to write a file's changed pages to disk, so that a later sync has less to wait
// for. It makes nothing durable, and leaves a failed write for that sync to report.
func Hasten(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
