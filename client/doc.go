// Package client calls a Waybill hub over HTTP. It needs only the standard
// library. The values on the wire are in the package [wire].
//
// # The relay
//
// [Client.Relay] takes a request to a backend, which executes it at most once.
// Make a GUID with [NewGUID], store it before the first call, and use it for
// every later call about that request. A call ends in one of three ways:
//
//	*Answer            the backend has answered, and that is final
//	*NotExecutedError  the backend has not executed the request, or has reversed it
//	*UnknownError      it may have: call again with the same GUID, never with another
//
// A request that the backend has taken and not yet decided is PENDING, and so among the unknown.
//
// [Client.Submit] leaves the sending to the hub. [Client.AwaitAnswer] waits for the
// end of one GUID, and [Client.Feed] tells the ends of all.
//
// # The exchange
//
// A partner uploads with [Client.Send] and follows its upload with
// [Client.Receipt]. It takes its messages with [Client.List], [Client.Download]
// and [Client.Confirm]. An application reads [Client.Events], downloads what
// they announce, and answers with [Client.Publish].
//
// The hub makes all of these idempotent, so the client repeats them after a
// transient fault. They fail with an [*InputError], a [*ResponseError], a
// [*ConnectionError], the context's error, or a local one such as a full disk.
//
// # Compatibility
//
// Later releases add fields to the structs, so write their literals with field names.
package client
