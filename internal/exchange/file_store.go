package exchange

import (
	"context"
	"time"
)

// SentFile is the name under which a partner has sent a file. All three are exact.
type SentFile struct {
	Partner    PartnerID
	Type, Name string
}

// StagedKind says what a staged file is. Its words are stored.
type StagedKind string

// The kinds.
const (
	StagedDraft    StagedKind = "draft"    // a file under a temporary name; it has an object
	StagedChecksum StagedKind = "checksum" // a NAME.sha256; only the digest in it is kept
)

// StagedKey names a staged file.
type StagedKey struct {
	Partner PartnerID
	// Place is a digest of the type and of the name as it was sent, which has no bound.
	Place Digest
}

// Staged is a file that a partner has uploaded, and that is no message.
type Staged struct {
	StagedKey
	// ID is random. It tells the files that take turns at a place apart, and names a draft's object.
	ID         MessageID
	Kind       StagedKind
	Type, Name string
	Size       int64
	// Digest is that of a draft's content, or the one that a checksum states.
	Digest Digest
	// At is set by the store.
	At time.Time
}

// StagedUsage sums up a partner's staged files.
type StagedUsage struct {
	Count int
	Bytes int64
}

// FileStore finds messages by name, and keeps staged files. No method reads more rows
// than it returns, unless it says so.
type FileStore interface {
	// MessageSentAs returns the inbound row of that name that has arrived last, as a
	// repeat too. Without one the Record has no Message.
	MessageSentAs(ctx context.Context, file SentFile) (Record, error)
	// MessageRepeated sets an inbound row's RepeatedAt to now.
	MessageRepeated(ctx context.Context, seq int64) error
	// MessagesUnconfirmed returns a partner's outbound rows that are neither acknowledged
	// nor erased, in ascending sequence after afterSeq. A name, if given, selects those that
	// have it. It may pass over erased rows.
	MessagesUnconfirmed(ctx context.Context, partner PartnerID, name string, afterSeq int64, limit int) ([]Record, error)
	// MessagesErased returns the erased rows in ascending sequence after afterSeq.
	MessagesErased(ctx context.Context, direction Direction, afterSeq int64, limit int) ([]Record, error)

	// StagedPut stores a file that expires after life, in place of any other with its key.
	StagedPut(ctx context.Context, file Staged, life time.Duration) error
	// StagedGet returns nil if there is no such file, or if it has expired.
	StagedGet(ctx context.Context, key StagedKey) (*Staged, error)
	// StagedList returns a partner's files of a type that have not expired, by name. It reads all of the partner's.
	StagedList(ctx context.Context, partner PartnerID, messageType string, limit int) ([]Staged, error)
	// StagedUsage counts a partner's files that have more than left to live. It reads all of the partner's.
	StagedUsage(ctx context.Context, partner PartnerID, left time.Duration) (StagedUsage, error)
	// StagedShorten makes the file with that key and ID expire within life.
	StagedShorten(ctx context.Context, file Staged, life time.Duration) error
	// StagedDelete deletes the file with that key and ID, if it is there.
	StagedDelete(ctx context.Context, file Staged) error
	// StagedExpired returns files that have expired, the earliest first.
	StagedExpired(ctx context.Context, limit int) ([]Staged, error)
}
