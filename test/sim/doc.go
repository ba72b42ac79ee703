// Package sim tries the hub's promises in one process, on a fake clock.
//
// Hubs are built by app.Assemble on the real SQLite store and on models of the
// payload store, the scanner, a sink and a bank. Every call from a hub to one of
// these passes a gate, where it can fail, wait or be the node's last. One checker
// then judges what the clients saw against what was committed and booked:
//
//	P1  An answer is given only for what is committed, and that is never lost or altered.
//	P2  One message id has one owner and one content.
//	P3  Bytes are served only after a clean verdict on them, or a release. A file
//	    that may be half waits for its proof, and what is erased never comes back.
//	P4  Every change that calls for an event is announced, and only after its commit.
//	P5  A cursor never skips, and a listed message can be downloaded.
//	P6  The bank executes a GUID at most once.
//	P7  FAILED means not executed, and DONE never changes. No answer is given for
//	    what is then undone, and "reversed" means that no effect is left.
//	P8  Once faults stop, everything settles or is shown with a reason.
//
// A flow is one thing that a node does, a race is one order of events on two
// nodes, and a contest is a race about one transaction. Flows and contests are
// played with a fault at each of their writes.
//
// The calls take effect one at a time. So this tries the hub's rules, and neither
// PostgreSQL's locks, shared commits, the HTTP layer nor the real adapters.
//
// WAYBILL_TEST_SEARCH=2m makes TestSearch run for that long on new seeds, adds
// two mishaps at each write, and has the search look for each broken variant.
// WAYBILL_TEST_SEED=N runs one seed and prints its steps. A seed fixes every
// choice of the scheduler, but neither the hub's jitter nor the order in which Go
// runs goroutines that wake together. So a replay is usually exact and not always;
// the long search measures how often.
package sim
