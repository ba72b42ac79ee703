package audit

// The actions of a move to other stores.
const (
	StoreMove     Action = "store.move"
	StoreMoveUndo Action = "store.move-undo"
)
