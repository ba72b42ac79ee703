// Package sftp is the partners' SFTP door. It shows a mailbox as a tree of files:
//
//	/send/TYPE/NAME          an upload
//	/receive/NAME            a message that is not confirmed yet; removing it confirms it
//	/receipts/NAME.ID.json   what became of an upload
//
// The door only translates. When a file counts, and who may do what, is decided by
// package mailbox. No path is ever one of the host's.
//
// server.go accepts connections, signin.go signs them in, and connection.go opens their
// sessions. stream.go hands a session its requests one at a time, so nothing behind it needs a
// lock, and intake.go keeps them from piling up. Start reading at session.go, which leads to
// upload.go, download.go, listing.go and receipt.go. client.go has all that depends on which
// program connects. extension.go and outlet.go are there for speed.
package sftp
