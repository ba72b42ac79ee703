// Package portal is a partner's mailbox for a person with a browser. It has two pages:
// one to send files and see what became of them (send.go, upload.go), and one to download
// and confirm what waits (receive.go, download.go). Every rule is package mailbox's.
//
// The pages are plain forms, and work without a script. The scripts in static add dropping and
// progress, and keep a page up to date by fetching it again.
//
// Its readers have never heard of a GUID, and may be sending money. So outcome.go and
// refusal.go claim nothing that the receipt does not show, and suggest sending again only
// the very same file, which the mailbox counts once.
//
// Start with portal.go, which lists the pages, and then session.go.
package portal
