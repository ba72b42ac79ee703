// Package move takes a stopped hub's database, its payloads or both to other,
// empty stores. docs/moving.md describes it to operators.
//
// Start reading at [Run]. A move goes through these steps, and a run after a
// crash goes through them again:
//
//  1. Check all that can be known beforehand. Nothing has been changed so far.
//  2. Mark both sides as moving, which keeps every hub out of them.
//  3. Copy and check the payloads, and then the rows.
//  4. Note that all has been checked. Until here, [Undo] can give the move up.
//  5. Mark the old parts as moved away, and then the new ones as in use.
//
// The mark of the hub's database holds the [record] of the move. The move
// deletes nothing, on either side.
package move
