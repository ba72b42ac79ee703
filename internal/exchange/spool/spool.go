// Package spool takes in a request body whole and hashes it, so that nothing
// is stored before all of it is known. Small bodies stay in memory; large ones
// go to temporary files under a quota, in clear or encrypted.
package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/lib/filelock"
)

var (
	// ErrTooLarge means that the body is above the limit given to Read or Assemble.
	ErrTooLarge = errors.New("the body is larger than the limit")
	// ErrFull means that other bodies take up the quota; a retry may succeed.
	ErrFull = errors.New("the space for uploads in progress is used up; try again shortly")
)

const (
	// maxSlots bounds the spools that share a folder.
	maxSlots   = 256
	fileSuffix = ".body"
)

// Spool holds bodies in progress. It is safe for concurrent use.
//
// Each spool in a folder holds the lock of a numbered slot and names its files
// after it. So a file whose slot can be locked was left by a crash.
type Spool struct {
	// Hasten sends large bodies to disk while they arrive. It is for a store that will keep
	// and sync the spool's own files, and must be set before the first body.
	Hasten bool

	dir       string
	slot      int
	unlock    func() error
	quota     *semaphore.Weighted // in bytes
	encrypted bool
}

// New opens a spool whose bodies in dir never total more than quota bytes. It
// removes what crashed processes left there, and nothing of a live one.
func New(dir string, quota int64) (*Spool, error) {
	if quota <= 0 {
		return nil, fmt.Errorf("the spool's quota is %d bytes; it must be above zero", quota)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the spool folder: %w", err)
	}
	s := &Spool{dir: dir, quota: semaphore.NewWeighted(quota)}
	if err := s.takeSlot(); err != nil {
		return nil, err
	}
	if err := s.sweep(); err != nil {
		return nil, errors.Join(fmt.Errorf("clear the spool folder: %w", err), s.Close())
	}
	return s, nil
}

// NewEncrypted is New for a spool that writes nothing in clear. Each file has a
// key of its own, which is only in memory, so nobody can read what a crash leaves.
func NewEncrypted(dir string, quota int64) (*Spool, error) {
	s, err := New(dir, quota)
	if err == nil {
		s.encrypted = true
	}
	return s, err
}

// Close gives up the spool's place in the folder. Close its bodies first.
func (s *Spool) Close() error { return s.unlock() }

func (s *Spool) takeSlot() error {
	for slot := range maxSlots {
		unlock, err := s.lock(slot)
		if !errors.Is(err, filelock.ErrHeld) {
			s.slot, s.unlock = slot, unlock
			return err
		}
	}
	return fmt.Errorf("%d processes already spool into %s; give this one its own folder", maxSlots, s.dir)
}

func (s *Spool) lock(slot int) (func() error, error) {
	return filelock.TryLock(filepath.Join(s.dir, strconv.Itoa(slot)+".lock"))
}

func (s *Spool) sweep() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		slot, err := strconv.Atoi(prefix)
		if err != nil || !strings.HasSuffix(entry.Name(), fileSuffix) {
			continue
		}
		if err := s.removeIfAbandoned(slot, entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spool) removeIfAbandoned(slot int, name string) error {
	if slot == s.slot {
		return remove(filepath.Join(s.dir, name))
	}
	unlock, err := s.lock(slot)
	if errors.Is(err, filelock.ErrHeld) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(remove(filepath.Join(s.dir, name)), unlock())
}

func (s *Spool) createFile() (*os.File, error) {
	return os.CreateTemp(s.dir, strconv.Itoa(s.slot)+"-*"+fileSuffix)
}

func remove(path string) error { return durable.IgnoreAbsent(os.Remove(path)) }
