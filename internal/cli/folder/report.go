package folder

import "github.com/waybill/waybill/client/wire"

// Kind says what a report is about. The values are public.
type Kind string

// The kinds of report.
const (
	Sent      Kind = "sent"      // the hub has a file
	Saved     Kind = "saved"     // the folder has a message
	Postponed Kind = "postponed" // one file or message failed, and is tried again later
	Skipped   Kind = "skipped"   // one file or message is passed over
	Repeated  Kind = "repeated"  // a message that was saved long ago comes anew, and is saved again
	Threat    Kind = "threat"    // an infected message was not saved
	TakenBack Kind = "takenBack" // a saved message was found infected, and its file was removed
	TooLate   Kind = "tooLate"   // the same, but its file had been taken or changed
	Waiting   Kind = "waiting"   // the hub or the folder has failed, and all work waits
	Resumed   Kind = "resumed"   // the work goes on
)

// Report is one line of a command's output. Its JSON is public.
type Report struct {
	Kind Kind           `json:"event"`
	ID   wire.MessageID `json:"messageId,omitempty"`
	// File is a path on this machine, and FileName what the sender called the message.
	File     string `json:"file,omitempty"`
	FileName string `json:"fileName,omitempty"`
	Partner  string `json:"bpId,omitempty"`
	Type     string `json:"messageType,omitempty"`
	*Content
	// Detail is a sentence for people. Sent and Saved have none.
	Detail string `json:"detail,omitempty"`
}

// Content describes a file's bytes.
type Content struct {
	Size int64 `json:"size"`
	// SHA256 is in hexadecimal.
	SHA256 string `json:"sha256"`
}
