package relay

import (
	"context"
	"errors"
	"time"
)

// Sealed says what a database holds of an entry encrypted. Only stores see it:
// the ledger gets and gives clear entries, whose Sealed is zero.
type Sealed struct {
	// Head, if set, holds the Fingerprint and the Request's Path, which are then zero.
	Head []byte
	// Request and Answer are about the header and the body of each.
	Request, Answer bool
	Fields          SealedFields
}

// SealedFields take the place of an entry's Fields, if Values is set.
type SealedFields struct {
	Values []byte
	// Keys are what the entry is found by in the store's index.
	Keys []byte
}

// ErrUnreadable reports an entry that cannot be decrypted. Nothing of it can be
// trusted, not even its state, so it is neither answered from nor sent.
var ErrUnreadable = errors.New("the ledger's entry cannot be decrypted")

// unreadableWait keeps the background work from coming back to an unreadable entry at once.
const unreadableWait = time.Minute

// PassOver postpones a listed entry if err is ErrUnreadable, so that it holds up
// no other. It returns any other error as it is.
func PassOver(ctx context.Context, store Store, listed *Entry, err error) error {
	if !errors.Is(err, ErrUnreadable) {
		return err
	}
	return Postpone(ctx, store, listed, unreadableWait, ErrUnreadable.Error())
}
