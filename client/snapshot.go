package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"strings"
)

// maxSnapshot stops an endless input before it fills the disk.
const maxSnapshot = 8 << 30

// snapshot is an upload's content, which can be read again for each try. An id
// derived from its digest stays true even if the source is written to meanwhile.
type snapshot struct {
	*io.SectionReader
	digest []byte
	// file is nil if the source is read in place.
	file *os.File
}

func snapshotOf(ctx context.Context, source io.Reader) (*snapshot, error) {
	var s snapshot
	digest := sha256.New()
	sink := io.Writer(digest)
	if s.SectionReader = unreadPart(source); s.SectionReader != nil {
		source = io.NewSectionReader(s.SectionReader, 0, s.Size())
	} else {
		file, err := temporaryFile()
		if err != nil {
			return nil, err
		}
		s.file, sink = file, io.MultiWriter(file, digest)
	}
	size, err := io.Copy(sink, io.LimitReader(cancellable{ctx, source}, maxSnapshot+1))
	if size > maxSnapshot {
		err = inputError("the input is larger than %d GiB", maxSnapshot>>30)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	if s.file != nil {
		s.SectionReader = io.NewSectionReader(s.file, 0, size)
	}
	s.digest = digest.Sum(nil)
	return &s, nil
}

func (s *snapshot) close() {
	if s.file != nil {
		discard(s.file)
	}
}

// unreadPart returns what is left of a reader that can be read in place, or nil.
// It goes by the exact type, since a wrapper's Read may differ from the ReadAt that it inherits.
func unreadPart(source io.Reader) *io.SectionReader {
	switch r := source.(type) {
	case *bytes.Reader:
		return io.NewSectionReader(r, r.Size()-int64(r.Len()), int64(r.Len()))
	case *strings.Reader:
		return io.NewSectionReader(r, r.Size()-int64(r.Len()), int64(r.Len()))
	case *io.SectionReader:
		offset, _ := r.Seek(0, io.SeekCurrent) // staying in place cannot fail
		return io.NewSectionReader(r, offset, max(r.Size()-offset, 0))
	}
	return nil
}

// cancellable ends a long copy when its context ends.
type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(p)
}

// temporaryFile returns a file that, where the system allows it, has no name and
// so cannot be left behind.
func temporaryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "waybill-*")
	if err == nil {
		_ = os.Remove(file.Name()) // discard tries again, for Windows
	}
	return file, err
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}
