package chaos

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/waybill/waybill/test/testenv"
)

const (
	// ownMounts holds the id of a process that has a mount namespace of its own.
	ownMounts = "WAYBILL_TEST_OWN_MOUNTS"

	// mountOptions keep ext4 from syncing by the clock, and from covering for a
	// missing fsync before a rename.
	mountOptions = "loop,commit=600,noauto_da_alloc,noinit_itable"

	// EXT4_IOC_SHUTDOWN with EXT4_GOING_FLAGS_NOLOGFLUSH stops a file system at
	// once, and writes neither data nor the journal.
	ext4Shutdown, noLogFlush = 0x8004587d, 2
	loopMajor                = 7
)

// PrepareVolumes says why this process cannot have a Volume, or returns nil.
// TestMain calls it first, because it starts the program afresh in a mount
// namespace of its own. The kernel then frees the mounts and their loop devices
// however the test ends, even by kill -9.
func PrepareVolumes() error {
	if os.Getenv(ownMounts) != strconv.Itoa(os.Getpid()) {
		failed := make(chan error)
		go func() { failed <- restartWithOwnMounts() }()
		return <-failed
	}
	folder, err := os.MkdirTemp("", "waybill-volume-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	v := &Volume{folder: folder}
	return errors.Join(v.create(16<<20), v.remove())
}

// restartWithOwnMounts returns only if it fails.
func restartWithOwnMounts() error {
	runtime.LockOSThread() // never unlocked, so that the thread's namespace ends with the goroutine
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the new namespace's mounts private: %w", err)
	}
	if err := os.Setenv(ownMounts, strconv.Itoa(os.Getpid())); err != nil {
		return err
	}
	return unix.Exec(self, os.Args, os.Environ())
}

// Volume is a folder on an ext4 image of its own, whose power can be cut.
type Volume struct {
	t             testenv.TB
	folder, image string
	// device is that of the mounted image, and zero while it is not mounted.
	device uint64
}

// NewVolume mounts a synced copy of a folder in its place, until the test ends.
// No process may be using the folder.
func NewVolume(t testenv.TB, folder string, size int64) *Volume {
	t.Helper()
	v := &Volume{t: t, folder: folder}
	t.Cleanup(v.Close)
	v.must(v.create(size))
	return v
}

// Close unmounts the volume and deletes its image.
func (v *Volume) Close() { v.must(v.remove()) }

// LosePower drops all that has not been synced, and mounts what is left. The
// folder's users must be dead. It reports whether a file that was written just
// before, and not synced, is indeed lost: the kernel is free to write it early.
func (v *Volume) LosePower() (lost bool) {
	const content = "written, but not synced"
	control := filepath.Join(v.folder, "unsynced")
	v.must(os.WriteFile(control, []byte(content), 0o600))
	v.must(v.shutDown())
	v.must(v.unmount())
	v.must(v.mount())
	left, err := os.ReadFile(control)
	if !errors.Is(err, fs.ErrNotExist) {
		v.must(errors.Join(err, os.Remove(control)))
	}
	return string(left) != content
}

func (v *Volume) create(size int64) error {
	var before unix.Stat_t
	if err := unix.Stat(v.folder, &before); err != nil {
		return err
	}
	image, err := os.CreateTemp("", "waybill-volume-*.ext4")
	if err != nil {
		return err
	}
	v.image = image.Name()
	if err := errors.Join(image.Truncate(size), image.Close()); err != nil {
		return err
	}
	if err := execute("mkfs.ext4", "-q", "-E", "lazy_itable_init=1,lazy_journal_init=1,nodiscard", "-d", v.folder, v.image); err != nil {
		return err
	}
	if err := v.mount(); err != nil {
		return err
	}
	err = errors.Join(os.Remove(filepath.Join(v.folder, "lost+found")),
		unix.Chown(v.folder, int(before.Uid), int(before.Gid)), unix.Chmod(v.folder, before.Mode&0o777))
	return errors.Join(err, v.withRoot(unix.Syncfs))
}

func (v *Volume) mount() error {
	if err := execute("mount", "-t", "ext4", "-o", mountOptions, v.image, v.folder); err != nil {
		return err
	}
	var mounted unix.Stat_t
	err := unix.Stat(v.folder, &mounted)
	v.device = mounted.Dev
	return err
}

func (v *Volume) shutDown() error {
	return v.withRoot(func(fd int) error { return unix.IoctlSetPointerInt(fd, ext4Shutdown, noLogFlush) })
}

// withRoot makes sure that the folder is the image's, since shutDown would stop any other file system as well.
func (v *Volume) withRoot(use func(fd int) error) error {
	root, err := os.Open(v.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	var found unix.Stat_t
	if err := unix.Fstat(int(root.Fd()), &found); err != nil {
		return err
	}
	if found.Dev != v.device || unix.Major(found.Dev) != loopMajor {
		return errors.New("the image is not mounted there")
	}
	return use(int(root.Fd()))
}

// unmount waits for the last files to close. The loop device goes with the mount.
func (v *Volume) unmount() error {
	err := unix.Unmount(v.folder, 0)
	for began := time.Now(); errors.Is(err, syscall.EBUSY) && time.Since(began) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
		err = unix.Unmount(v.folder, 0)
	}
	if err == nil {
		v.device = 0
	}
	return err
}

// remove does not wait, as a server may still run there when a test ends.
func (v *Volume) remove() (err error) {
	if v.device != 0 {
		v.device, err = 0, unix.Unmount(v.folder, unix.MNT_DETACH)
	}
	return errors.Join(err, os.RemoveAll(v.image))
}

func (v *Volume) must(err error) {
	if err != nil {
		v.t.Fatalf("the volume at %s: %v", v.folder, err)
	}
}

func execute(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}
