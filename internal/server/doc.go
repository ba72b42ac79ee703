// Package server holds the hub's doors. A door is a way in: the HTTP API in api, and
// the operators' console in console. Package problem words their refusals.
//
// A door parses and renders. It signs a client in with package signin, turns what
// its protocol says into a call of mailbox, relay or admin, and turns the result
// back. What belongs to the protocol is its own: framing, encodings, the choice of a
// format, and how slow a connection may be.
//
// A door decides nothing that another door would have to decide alike. It has no
// rule of its own about roles, ownership, media types, sizes or quotas, verifies no
// token by itself, and does not reach past those services to the exchange or a
// store. Nothing below this package imports a door.
package server
