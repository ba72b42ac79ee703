// Package identity tells whether a database, a payload store and a data folder
// belong together, and whether the database still has what it once committed.
//
// A store has an [ID]. It is committed in the database first, and then copied
// beside the payloads (a [Mark]) and into each node's data folder (a [Note]).
// Where these contradict each other, the result is a [Stop]. An error is never
// evidence, and a copy that is merely missing is written again.
//
// Start reading at [Check], which holds the rules for a start. A [Guard] keeps
// applying them while the hub runs. docs/stores.md describes both to operators.
package identity
