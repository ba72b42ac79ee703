// Package folder joins a hub to programs that know only files. A [Watcher] sends
// what appears in a folder, and an [Inbox] fills a folder with messages.
//
// Both write down what they are about to do, in a small database (state.go), before
// they do it. So there is one way to recover: after a crash, and after any fault of
// the folder, they open the database and finish what it says was begun. service.go
// has the loop that does so, and that waits faults out.
//
// For sending, start with watch.go; sent.go decides whether a file is new. For
// receiving, start with inbox.go; feed.go and list.go are where its messages come from.
package folder
