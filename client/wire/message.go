package wire

import (
	"errors"
	"strings"
	"time"
)

// MessageID is a UUID in lower case. It has one owner and one content.
type MessageID string

// ErrBadMessageID reports text that is no message id.
var ErrBadMessageID = errors.New("not a UUID (five groups of hexadecimal digits joined by hyphens)")

// ParseMessageID reads a UUID as leniently as MES does: upper case and short
// groups are taken. A group that is too long is refused, where MES would drop
// its first digits and so give two ids one message.
func ParseMessageID(text string) (MessageID, error) {
	rest := strings.TrimSpace(text)
	id := make([]byte, 0, 36)
	for i, width := range [...]int{8, 4, 4, 4, 12} {
		group, after, more := strings.Cut(rest, "-")
		if group == "" || len(group) > width || more != (i < 4) {
			return "", ErrBadMessageID
		}
		id = append(id, "000000000000"[:width-len(group)]...)
		for _, c := range []byte(group) {
			switch {
			case '0' <= c && c <= '9', 'a' <= c && c <= 'f':
				id = append(id, c)
			case 'A' <= c && c <= 'F':
				id = append(id, c+'a'-'A')
			default:
				return "", ErrBadMessageID
			}
		}
		if more {
			id = append(id, '-')
		}
		rest = after
	}
	return MessageID(id), nil
}

// ScanStatus is where an inbound message stands with the malware gate. It is
// empty for a message that an old MES stored.
type ScanStatus string

// The scan statuses.
const (
	ScanPending        ScanStatus = "SCAN_PENDING"
	ScanFailed         ScanStatus = "SCAN_FAILED"
	ScanNotScanned     ScanStatus = "NOT_SCANNED"
	ScanNoThreatsFound ScanStatus = "NO_THREATS_FOUND"
	ScanThreatsFound   ScanStatus = "THREATS_FOUND"
)

// Receipt tells a partner what became of its upload.
type Receipt struct {
	MessageID   MessageID `json:"messageId"`
	MessageType string    `json:"messageType"`
	FileName    string    `json:"fileName,omitempty"`
	Size        int64     `json:"size"`
	// SHA256 is the digest of the stored content, in hexadecimal.
	SHA256     string     `json:"sha256,omitempty"`
	ReceivedAt time.Time  `json:"receivedAt"`
	ScanStatus ScanStatus `json:"scanStatus,omitempty"`
	// Waiting marks a file from SFTP that is not known to be whole. It has no ScanStatus, and nobody gets it yet.
	Waiting bool `json:"waiting,omitempty"`
	// RepeatedAt is when the same file last came again, by SFTP or the portal. It stayed one message.
	RepeatedAt time.Time `json:"repeatedAt,omitzero"`
	// ErasedAt is when an operator removed the content for good.
	ErasedAt time.Time `json:"erasedAt,omitzero"`
	// Collected says that an application has downloaded all of it.
	Collected   bool      `json:"collected"`
	CollectedAt time.Time `json:"collectedAt,omitzero"`
	// Route is nil unless a route takes the message to a backend.
	Route *RouteProgress `json:"route,omitempty"`
	// RoutedAs is the spelling of the message's type that a route would have taken from this partner.
	RoutedAs string `json:"routedAs,omitempty"`
}

// RouteProgress is how far a message has come on its way to a backend.
type RouteProgress struct {
	State State `json:"state"`
	Code  Code  `json:"code"`
	// ReplyMessageID is set once the reply can be downloaded.
	ReplyMessageID MessageID `json:"replyMessageId,omitempty"`
	// Detail says why the route does not go on.
	Detail string `json:"detail,omitempty"`
}

// ListedMessage is an outbound message in its partner's list. The list of the
// v3 API is XML, and has the first four members.
type ListedMessage struct {
	MessageID    MessageID         `json:"messageId" xml:"messageId"`
	MessageType  string            `json:"messageType" xml:"messageType"`
	Group        string            `json:"groupId,omitempty" xml:"groupId,omitempty"`
	PartnerTopic string            `json:"partnerTopic,omitempty" xml:"partnerTopic,omitempty"`
	ContentType  string            `json:"contentType,omitempty" xml:"-"`
	Reference    string            `json:"partnerExternalReference,omitempty" xml:"-"`
	Metadata     map[string]string `json:"metadata,omitempty" xml:"-"`
	FileName     string            `json:"fileName,omitempty" xml:"-"`
}
