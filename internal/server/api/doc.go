// Package api is the HTTP door: the partners' and applications' API that MES
// defined, the relay, the operators' API, and the probes.
//
// Start with the table in endpoints.go. Each row states who may call it, which
// callers.go enforces before the row's handler runs. [Server.ServeHTTP] is the way of
// every request, and a call is one request with its answer. A handler returns its
// refusal as an error, which package problem words.
//
// The endpoints for partners and applications have two steps. A parse function reads
// the request's head from an input, which keeps its mistakes, and touches nothing.
// Its handler then calls package mailbox, where the rules are, and renders the result.
package api
