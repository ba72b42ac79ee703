package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

const noFollow = windows.O_FILE_FLAG_OPEN_REPARSE_POINT

// changeTime is the time of creation, since a folder's listing has no better one.
func changeTime(info fs.FileInfo) int64 {
	return info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
}

func originOf(file *os.File, _ fs.FileInfo) origin {
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) != nil {
		return origin{}
	}
	return origin{int64(info.FileIndexHigh)<<32 | int64(info.FileIndexLow), info.CreationTime.Nanoseconds()}
}

// renameNew renames a file durably, and fails with fs.ErrExist rather than replace another.
func renameNew(from, to string) error {
	source, errFrom := windows.UTF16PtrFromString(from)
	target, errTo := windows.UTF16PtrFromString(to)
	err := cmp.Or(errFrom, errTo)
	if err == nil {
		err = windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// hide keeps a folder out of listings and wildcards, which a leading dot does not.
func hide(dir string) {
	if name, err := windows.UTF16PtrFromString(dir); err == nil {
		_ = windows.SetFileAttributes(name, windows.FILE_ATTRIBUTE_HIDDEN) // it works in plain sight too
	}
}

func isOtherDisk(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

// isBadName also covers a path that is too long as a whole, which Windows says it cannot find.
func isBadName(err error) bool {
	return errors.Is(err, windows.ERROR_INVALID_NAME) || errors.Is(err, windows.ERROR_FILENAME_EXCED_RANGE) || errors.Is(err, windows.ERROR_PATH_NOT_FOUND)
}
