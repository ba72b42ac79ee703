package exchange

import (
	"encoding/hex"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// Direction says which way a message travels.
type Direction string

// The directions.
const (
	Inbound  Direction = "inbound"  // from a partner
	Outbound Direction = "outbound" // to a partner
)

// Door is the way by which a message came. It is empty for one that MES or an earlier release stored.
type Door string

// The doors. Their words are stored.
const (
	DoorHTTP   Door = "http"
	DoorSFTP   Door = "sftp"
	DoorPortal Door = "portal"
	DoorRoute  Door = "route" // a route's reply
)

// MessageID is a UUID in lower-case canonical form.
type MessageID = wire.MessageID

// PartnerID is a business partner's id.
type PartnerID string

// Next returns the least id above this one in byte order. No text holds a NUL.
func (id PartnerID) Next() PartnerID { return id + "\x01" }

// Digest is a payload's SHA-256.
type Digest [32]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Key names a message. Each direction has its own ids.
type Key struct {
	Direction Direction
	ID        MessageID
}

// Version identifies one state of a claim. It is drawn at random, so that a
// claim made after an expiry cannot be taken for the old one. Zero is no claim.
type Version int64

// Claim records whose message id it is and which bytes it stands for.
type Claim struct {
	Owner  PartnerID
	Digest Digest
	Size   int64
	// Stored is true once the object is known to hold those bytes.
	Stored bool
	// Adopted marks a claim derived from what MES wrote.
	Adopted bool
	ETag    blob.ETag
	// TraceParent is the upload's trace context, which its events hand on.
	TraceParent string
	Version     Version
}

// Message is a row of MES's inbound or outbound table. Empty text and zero
// times are NULL there.
type Message struct {
	Seq              int64 // sequenceId; zero before the insert
	Direction        Direction
	ID               MessageID
	Partner          PartnerID
	Type             string
	ContentType      string // the media type alone
	TypeParameters   string // what followed it, as written: "charset=windows-1252"
	PartnerTopic     string
	PartnerReference string
	StoredAt         time.Time // createdAt or datePublished
	CollectedAt      time.Time // the first complete download
	// FileName is a label, as filename.Clean leaves it. Many messages may have the same one.
	FileName string
	Door     Door
	// SentBy and CollectedBy are the subjects that had signed in.
	SentBy, CollectedBy string
	// ErasedAt is set once the payload is gone for good.
	ErasedAt time.Time

	// Inbound only.
	Size       int64
	Status     ScanStatus
	ScanReason string
	// Route is the route that the message was assigned, if any.
	Route *Route
	// RouteClosed means that nothing is owed to a route, or ever will be: the
	// message was handed over to its Route, or is known to have none.
	RouteClosed bool
	// RepeatedAt is when a door that derives ids last got the same file again.
	RepeatedAt time.Time

	// Outbound only.
	Topic    string
	Group    string
	Metadata map[string]string
	AckedAt  time.Time
}

// Key returns the message's key.
func (m *Message) Key() Key { return Key{m.Direction, m.ID} }

// IsErased reports whether an operator has removed the payload for good.
func (m *Message) IsErased() bool { return !m.ErasedAt.IsZero() }

// ArrivedAt returns when the message came last, as a repeat too.
func (m *Message) ArrivedAt() time.Time {
	if m.RepeatedAt.After(m.StoredAt) {
		return m.RepeatedAt
	}
	return m.StoredAt
}

// FullType returns the media type with its parameters, as a Content-Type has it.
func (m *Message) FullType() string {
	if m.TypeParameters == "" {
		return m.ContentType
	}
	return m.ContentType + "; " + m.TypeParameters
}

// Route says where a message goes once it has passed the gate. It is kept with
// the message, so that a node can send it whatever its own config says. Its JSON
// is a stored format.
type Route struct {
	Name       string `json:"name"`
	Target     string `json:"target"`
	Path       string `json:"path"`
	ReplyType  string `json:"replyType"`
	ReplyTopic string `json:"replyTopic"`
}

// Record is what the database knows of a key, read in one snapshot.
type Record struct {
	Claim *Claim
	// Message is nil without a row. MES may have left inbound rows of several
	// partners under one id: this is the newest, by createdAt and then sequenceId.
	Message *Message
	// Now is the database's clock.
	Now time.Time
}

// Digest returns the claim's digest, or zero without a claim.
func (r Record) Digest() Digest {
	if r.Claim == nil {
		return Digest{}
	}
	return r.Claim.Digest
}

func (r Record) version() Version {
	if r.Claim == nil {
		return 0
	}
	return r.Claim.Version
}

// Object returns where the payload of owner's message is kept.
func (k Key) Object(owner PartnerID) blob.Key {
	if k.Direction == Inbound {
		return blob.Key{Bucket: blob.Partner, Name: string(k.ID)}
	}
	return blob.Key{Bucket: blob.Internal, Name: string(owner) + "/" + string(k.ID)}
}
