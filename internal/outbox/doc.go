// Package outbox delivers committed events to sinks, each at its own pace.
//
// An event commits with the change that causes it, and gets its cursor afterwards.
// Each [Sink] has a position among the cursors, which moves only once the receiver
// has taken an event: so delivery is at least once, and a dead sink delays no other.
// An event that its receiver refuses for good is parked, and the sink goes on.
//
// Start reading at dispatcher.go, which feeds one sink. The [Watcher] wakes the
// dispatchers, and the requests that wait for news. The sinks are in the packages
// below, and in package route. replace.go changes them while the node runs.
package outbox
