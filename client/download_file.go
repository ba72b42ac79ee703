package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/waybill/waybill/client/wire"
)

// DownloadFile puts a message at path, whole and durably or not at all. It replaces a file that is there.
func (c *Client) DownloadFile(ctx context.Context, download Download, path string) (Message, error) {
	mode := os.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return Message{}, inputError("%s is not a plain file", path)
		}
		// What is replaced keeps its links, and is no more public than before.
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return Message{}, err
		}
		mode = old.Mode().Perm()
	}
	name := partBeside(path, rand.Text())
	if download.Resume {
		key := sha256.Sum256([]byte(strings.ToLower(string(download.ID)) + "/" + filepath.Base(path)))
		name = partBeside(path, fmt.Sprintf("%x", key[:16]))
	}
	part, err := createPart(name, mode)
	if err != nil {
		return Message{}, fmt.Errorf("%s cannot be written: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer part.file.Close()

	message, err := c.download(ctx, download, part)
	if err != nil {
		if !download.Resume || part.size == 0 || !mayGoOnAfter(ctx, err) {
			discard(part.file)
		}
		return Message{}, err
	}
	if err = moveIntoPlace(part.file, path); errors.Is(err, errTakenOver) && download.Resume {
		download.Resume = false
		return c.DownloadFile(ctx, download, path)
	} else if err != nil {
		return Message{}, err
	}
	return message, nil
}

func partBeside(path, key string) string {
	return filepath.Join(filepath.Dir(path), ".waybill-"+key+".part")
}

// createPart makes a new file, which begins with a copy of the one that had its name.
// That one is never written to: it may be a link, another user's, or still in use.
func createPart(name string, mode os.FileMode) (*partial, error) {
	aside := partBeside(name, rand.Text())
	earlier := os.Rename(name, aside) == nil
	if earlier {
		defer func() { _ = os.Remove(aside) }()
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) { // it could not be moved, or another download has been quicker
		return createPart(partBeside(name, rand.Text()), mode)
	} else if err != nil {
		return nil, err
	}
	part := &partial{file: file}
	if earlier {
		part.size = copyPlainFile(file, aside)
		part.furthest = part.size
	}
	return part, nil
}

// copyPlainFile returns how much it could copy. Whatever is lacking is downloaded.
func copyPlainFile(to *os.File, from string) int64 {
	if stat, err := os.Lstat(from); err != nil || !stat.Mode().IsRegular() {
		return 0
	}
	source, err := os.Open(from)
	if err != nil {
		return 0
	}
	defer source.Close()
	copied, _ := io.Copy(to, source)
	return copied
}

// mayGoOnAfter reports a failure that says nothing against the bytes that have come.
// Those of a message that the gate holds, or that is erased, must not lie about.
func mayGoOnAfter(ctx context.Context, err error) bool {
	if refusal, ok := errors.AsType[*ResponseError](err); ok {
		return !slices.Contains([]wire.ProblemCode{wire.ProblemBlocked, wire.ProblemGone, wire.ProblemNotFound, wire.ProblemPayloadAltered}, refusal.Code)
	}
	return IsTransient(err) || ctx.Err() != nil
}

var errTakenOver = errors.New("something else has taken the download's temporary file away")

// moveIntoPlace closes a file that is whole, and gives it its name. It first takes it to
// a name that nobody knows, to be sure that it is still this one and no other download's.
func moveIntoPlace(file *os.File, path string) error {
	own, err := file.Stat()
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		discard(file)
		return err
	}
	private := partBeside(path, rand.Text())
	if err := os.Rename(file.Name(), private); errors.Is(err, fs.ErrNotExist) {
		return errTakenOver
	} else if err != nil {
		discard(file)
		return err
	}
	defer func() { _ = os.Remove(private) }() // after a success it has gone already
	if taken, err := os.Lstat(private); err != nil || !os.SameFile(own, taken) {
		return cmp.Or(err, errTakenOver)
	}
	if err := os.Rename(private, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// syncDir makes a rename in dir durable. Windows cannot sync a folder.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
