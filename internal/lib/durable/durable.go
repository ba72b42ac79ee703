// Package durable makes changes to files and folders that survive a power cut.
// What it creates is for the owner alone, unless the function's name says otherwise.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// SyncDir makes the names that were added to dir or removed from it durable.
// It does nothing on Windows, where a folder opened by os.Open cannot be synced.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// MkdirAll makes dir and its missing parents with mode 0700, durably.
func MkdirAll(dir string) error { return mkdirAll(dir, 0o700) }

// MkdirAllShared is MkdirAll for a folder that other programs use: the umask decides its mode.
func MkdirAllShared(dir string) error { return mkdirAll(dir, 0o777) }

func mkdirAll(dir string, mode fs.FileMode) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, mode) // Nothing to make, or it names the obstacle.
	}
	if err := mkdirAll(parent, mode); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	return SyncDir(parent)
}

// WriteFile makes or replaces the file at path with mode 0600. A reader, or a
// start after a crash, finds the old content or the new, never a part.
func WriteFile(path string, data []byte) error {
	return publish(path, data, os.Rename)
}

// CreateFile is like WriteFile, but leaves a file that exists as it is and
// returns an error that matches fs.ErrExist. Of concurrent calls one succeeds.
func CreateFile(path string, data []byte) error {
	return publish(path, data, os.Link)
}

func publish(path string, data []byte, move func(from, to string) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = move(temp.Name(), path)
	}
	_ = os.Remove(temp.Name()) // A rename has taken it already.
	if err != nil {
		return err
	}
	return SyncDir(dir)
}

// IgnoreAbsent returns nil for an error that only says that a file is not there.
func IgnoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
