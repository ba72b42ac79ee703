package folder

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

func originOf(_ *os.File, info fs.FileInfo) origin {
	stat := info.Sys().(*syscall.Stat_t)
	return origin{int64(stat.Ino), max(stat.Birthtimespec.Nano(), 0)} // -1 is "not kept"
}

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
