// Package transfer moves payloads over HTTP for the API and the portal, at a pace
// that keeps a slow client from holding a connection for ever.
//
// [Download.Send] answers with a message or a range of it, and [Body] reads an upload.
package transfer
