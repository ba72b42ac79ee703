// Package blob defines where payloads are kept.
package blob

import (
	"context"
	"errors"
	"io"
	"time"
)

// Bucket is one of the two payload areas.
type Bucket string

// The buckets.
const (
	Partner  Bucket = "partner"  // inbound, by <messageId>
	Internal Bucket = "internal" // outbound, by <bpId>/<messageId>
)

// Key names an object. Name ends in a canonical UUID; the partner id before it
// is any UTF-8 text of up to 256 bytes without control characters, so it may
// hold slashes and dots.
type Key struct {
	Bucket Bucket
	Name   string
}

// Content is a payload that has been read whole, so it can be sent again.
type Content interface {
	io.ReaderAt
	Size() int64
	SHA256() [32]byte
	// Path names a file that holds exactly the content and never changes, or is empty.
	Path() string
}

// Section reads a part of the content from start to end. Content for which a
// ReadAt is costly has a Section method of its own, which reads ahead.
func Section(content Content, offset, length int64) *io.SectionReader {
	if own, ok := content.(interface {
		Section(offset, length int64) *io.SectionReader
	}); ok {
		return own.Section(offset, length)
	}
	return io.NewSectionReader(content, offset, length)
}

// Authenticated is an ability of a reader that Open returns: it gives the bytes
// that have this digest, or fails with ErrAltered, so nobody need hash them again.
type Authenticated interface {
	SHA256() [32]byte
}

// MoveTo makes a reader that Open has returned go on at offset. Beyond the end, it gives io.EOF.
func MoveTo(body io.Reader, offset int64) error {
	seeker, ok := body.(io.Seeker)
	if !ok {
		return errors.New("the payload's reader cannot seek")
	}
	_, err := seeker.Seek(offset, io.SeekStart)
	return err
}

// Tags are an object's S3 tags.
type Tags map[string]string

// Attributes are written with an object, in the same request. A store that
// MES never wrote to, such as the disk, may drop them.
type Attributes struct {
	ContentType string
	Tags        Tags
}

// ETag is an object's opaque version, without quotes.
type ETag string

// Info describes an object.
type Info struct {
	Size        int64
	ETag        ETag
	ContentType string
}

// Errors that callers act on. Any other error leaves a write's outcome open.
var (
	ErrExists   = errors.New("the object exists")
	ErrNotFound = errors.New("no such object")
	// ErrAltered reports an object that does not hold the bytes that were written.
	// A store that can tell returns it from Open, or from the reader.
	ErrAltered = errors.New("the stored payload differs from the one that was accepted")
	// ErrDenied reports an object that the hub may not read. A bucket's policy can
	// say so of one object and not of the next, as GuardDuty's does until it has
	// tagged the object clean.
	ErrDenied = errors.New("the hub may not read the object")
)

// Store keeps objects. A write that returned is durable, and a reader sees one
// whole version of an object or none.
type Store interface {
	// Create writes the object only if it is absent, else returns ErrExists.
	// Of concurrent creates at most one succeeds.
	Create(ctx context.Context, key Key, content Content, attributes Attributes) (ETag, error)
	// Replace writes the object, present or not, and restarts its age.
	Replace(ctx context.Context, key Key, content Content, attributes Attributes) (ETag, error)
	// Open returns the version that was current at the call, or ErrNotFound.
	// The reader is also an io.Seeker: see [MoveTo]. After a move it gives the same
	// version, or fails.
	Open(ctx context.Context, key Key) (io.ReadCloser, Info, error)
	// Stat returns ErrNotFound only if the object is surely absent, never for
	// a missing bucket or a refused request.
	Stat(ctx context.Context, key Key) (Info, error)
	// Tags returns the object's tags, or ErrNotFound.
	Tags(ctx context.Context, key Key) (Tags, error)
	// SetTag changes one tag and keeps the others.
	SetTag(ctx context.Context, key Key, name, value string) error
	// Delete removes the object for good, with any earlier versions that the store
	// has kept. An absent object is no error. A reader that is open may go on.
	Delete(ctx context.Context, key Key) error
	// Sweep deletes objects last written longer ago than age, and counts them.
	// An object that is replaced meanwhile stays. Where a lifecycle rule does
	// this job, Sweep does nothing.
	Sweep(ctx context.Context, age time.Duration) (int, error)
	// Check reports whether the store can be reached, cheaply.
	Check(ctx context.Context) error
}

// MarkName is the name, in each bucket, of the small object that says which
// store the bucket is part of. No message's key can be this.
const MarkName = "waybill-store.json"

// Marker keeps each bucket's mark, which neither Sweep nor the hub's lifecycle
// rule removes. Writes are durable and whole, as a Store's are.
type Marker interface {
	// MarkGet returns ErrNotFound for a bucket without a mark.
	MarkGet(ctx context.Context, bucket Bucket) ([]byte, error)
	// MarkCreate writes the mark only if it is absent, else returns ErrExists.
	MarkCreate(ctx context.Context, bucket Bucket, mark []byte) error
	// MarkReplace writes the mark, present or not.
	MarkReplace(ctx context.Context, bucket Bucket, mark []byte) error
}

// Marked is a Store with marks.
type Marked interface {
	Store
	Marker
}
