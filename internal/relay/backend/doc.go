// Package backend holds what the protocols of backends share: connections, the
// line between "not sent" and "unknown", and what an answer means.
//
// A protocol, such as http1, implements relay.Backend with two parts of this package:
//
//   - A [Pool] writes a request once and waits for the answer. The protocol gives
//     [Pool.RoundTrip] the bytes before the body, and reads the answer's frame.
//     [Pools] do the same for a backend with several addresses. [Failure] turns an
//     error into an outcome.
//   - [Rules] and [LookupRules] read an answer by the target's config. They ask a
//     [Protocol] what a status and a header mean.
//
// Start at roundtrip.go and socket.go for the first, and at classify.go for the second.
package backend
