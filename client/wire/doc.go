// Package wire defines what a Waybill hub and its clients say to each other:
// the JSON bodies of the HTTP API, the values in them, and the hub's own
// headers. It imports only the standard library.
//
// A later hub may send states, codes, event types and members that this package
// does not name. Treat a value that you do not know as "not finished".
//
// Start at [State] for the relay, at [Receipt] and [Event] for the exchange, and
// at [Problem] for refusals.
package wire
