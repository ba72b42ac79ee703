// Package mailbox is what partners and applications can do, on any transport.
//
// A door signs a client in, and asks the [Service] for that principal's view:
// [Service.Partner] to send, list, download, confirm and read receipts, or
// [Service.App] to publish, collect and read the feed. There is no other way in.
// Each method checks for itself that the stores are in order, that the principal
// has the role and owns the mailbox, and that types, sizes and quotas allow the
// request. So a door has no rule of its own to forget.
//
// What happens to a message once it is admitted (claims, the malware gate,
// cursors) is the business of package exchange, whose errors pass through.
//
// Start with access.go, which says who may do what and in which order requests are
// refused. limits.go adds what an account's record narrows. Then upload.go has the way
// in, and fetch.go and feed.go the ways out.
//
// Doors that know files and no ids have more. file.go makes a message of a file. For SFTP,
// which cannot say when a file is whole, read path.go, draft.go and closed.go, in that order.
// files.go shows what waits for a partner as files.
package mailbox
