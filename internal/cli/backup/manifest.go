package backup

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/lib/durable"
)

const (
	format       = 1
	manifestName = "backup.json"
	// sumsName lists every other file as sha256sum does. The manifest is its last
	// line, so a list that was cut short shows.
	sumsName = "SHA256SUMS"
)

// Manifest describes a backup.
type Manifest struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	// TakenAt is when the backup began. It holds all that was acknowledged before.
	TakenAt      time.Time `json:"takenAt"`
	Payloads     int       `json:"payloads"`
	PayloadsInS3 bool      `json:"payloadsInS3"`
	TokenKey     bool      `json:"tokenKey"`
	HostKey      bool      `json:"sftpHostKey,omitempty"`
	// Encryption is nil for a hub without keys.
	Encryption *Encryption `json:"encryption,omitempty"`
}

// seal adds the manifest and the checksums to the files in dir.
func (m Manifest) seal(ctx context.Context, dir string) error {
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if err := durable.WriteFile(filepath.Join(dir, manifestName), append(text, '\n')); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, sumsName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	sums := bufio.NewWriter(file)
	add := func(name string) error {
		sum, err := hashFile(ctx, filepath.Join(dir, name), io.Discard)
		if err == nil {
			_, err = fmt.Fprintf(sums, "%s  %s\n", sum, name)
		}
		return err
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == sumsName || name == manifestName {
			return err
		}
		return add(name)
	})
	if err == nil {
		err = add(manifestName)
	}
	return errors.Join(err, sums.Flush(), file.Sync(), file.Close(), durable.SyncDir(dir))
}

// Verify reads the whole backup in dir, and reports the first file that is
// missing or has changed.
func Verify(ctx context.Context, dir string) (m Manifest, err error) {
	text, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return m, fmt.Errorf("%s is not a backup: %w", dir, err)
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, damaged(manifestName, err)
	}
	if m.Format > format {
		return m, fmt.Errorf("the backup has format %d, and this release reads %d: restore it with the release that took it", m.Format, format)
	}
	return m, eachListed(dir, func(name, sum string) error { return readChecked(ctx, dir, name, sum, io.Discard) })
}

func damaged(name string, cause error) error {
	return fmt.Errorf("the backup is damaged at %q: %w", name, cause)
}

// eachListed calls do with the relative path and the checksum of each file.
func eachListed(dir string, do func(name, sum string) error) error {
	file, err := os.Open(filepath.Join(dir, sumsName))
	if err != nil {
		return damaged(sumsName, err)
	}
	defer file.Close()
	lines, last := bufio.NewScanner(file), ""
	for lines.Scan() {
		sum, name, _ := strings.Cut(lines.Text(), "  ")
		if last, err = filepath.Localize(name); err != nil {
			return damaged(sumsName, errors.New("a line names no file inside the backup"))
		}
		if err := do(last, sum); err != nil {
			return err
		}
	}
	if last != manifestName {
		return damaged(sumsName, errors.Join(errors.New("it ends early"), lines.Err()))
	}
	return nil
}

// readChecked writes one file of a backup to out, and fails unless it has that checksum.
func readChecked(ctx context.Context, dir, name, want string, out io.Writer) error {
	sum, err := hashFile(ctx, filepath.Join(dir, name), out)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return damaged(name, errors.New("the file is missing"))
	case err == nil && sum != want:
		return damaged(name, errors.New("its checksum differs"))
	}
	return err
}

func hashFile(ctx context.Context, path string, copyTo io.Writer) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // which ends the copy
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(hash, copyTo), file)
	return hex.EncodeToString(hash.Sum(nil)), cmp.Or(ctx.Err(), err)
}

// Is reports whether a folder holds a backup, which otherwise looks like a data folder.
func Is(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, manifestName))
	return err == nil
}
