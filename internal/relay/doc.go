// Package relay holds the rules of the ledger, by which a request reaches a backend
// at most once. It knows no protocol: doors parse requests for it, and a [Backend]
// sends them.
//
// Each GUID has one [Entry]. A request is sent only by the node whose claim on that
// entry has committed, and its outcome commits before the caller hears of it. An
// entry whose outcome is not known is never sent again, until a lookup or an
// operator finds that the backend has not executed it and no longer can.
//
// Start at transition.go, which lists every change of an entry's state. Then follow a request:
//
//   - admission.go: who may call, and how much memory that may take; admitted.go finds the GUID
//   - submit.go: the claim, and what a resend is told; resend.go and fingerprint.go tell one from another request
//   - withheld.go, echo.go and secret*.go: what is sent and never stored
//   - status.go and wait.go: callers who ask, or wait, for the end
//   - attempt.go: the call and its outcome; target.go has its slots and breaker
//   - worker.go: requests that the hub sends itself, and recovery after a crash
//   - lookup.go and resolve.go: what a lookup finds, and when it is made
//   - reversal.go: undoing what stays unknown
//   - settle.go, reprocess.go: operators' actions
//
// store.go and backend.go hold the contracts that the ledger relies on.
package relay
