// Package route joins the exchange and the relay: a partner's message that has
// passed the gate reaches a backend once, and the answer comes back as a message.
//
// Start at route.go, which says which route takes a message; table.go holds the
// routes in force. Then follow one:
//
//   - handover.go commits a ledger entry whose GUID is the message's id
//   - payloads.go takes the body through the gate again for each attempt
//   - reply.go publishes the answer, under an id that is derived from the GUID
//   - receipt.go tells the partner how far it has come
//
// Each step can be repeated, so none needs a transaction with the next.
package route
