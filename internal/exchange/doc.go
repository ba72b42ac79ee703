// Package exchange holds the rules for messages between partners and internal
// applications: storing, the malware gate, verdicts, polling and expiry. It does
// not know who asks; package mailbox checks that.
//
// A message is a row in the [Store] and an object in a blob.Store. No transaction
// spans the two, so a [Claim] ties them together: it names the message's owner
// and digest, and every write compares and renews its version. A step that loses
// a race gets [ErrStale] and starts over from a fresh read.
//
// Start reading at:
//
//   - put.go, for how a message is stored, and stored again;
//   - download.go and status.go, for the gate;
//   - verdict.go, for the one way in which a status changes, which scan.go and
//     report.go feed;
//   - poll.go, for partners' lists and cursors, and files.go for messages by name;
//   - waiting.go and staged.go, for files that are not whole, or are no messages;
//   - erase.go, for a payload that goes before its time;
//   - legacy.go, for the seam behind which package mes keeps what MES left.
package exchange
