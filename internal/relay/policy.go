package relay

import (
	"time"

	"github.com/waybill/waybill/internal/relay/field"
)

// Policy is what the ledger needs to know of a target.
type Policy struct {
	Name    TargetName
	Backend Backend
	// Rules is nil for a target that has left the config.
	Rules Rules
	// Codes are the backend's own codes that the target's rules name.
	Codes []Code
	// Callers may use the target. Empty means everyone.
	Callers       []Caller
	GUIDField     field.Path
	IgnoreFields  []field.Path
	Window        Window
	MaxAttempts   int
	MaxConcurrent int
	// ReprocessEvery is zero where Failed entries are sent only on command.
	ReprocessEvery time.Duration
	// LookupEvery is zero where the backend has no lookup.
	LookupEvery time.Duration
	// LookupRate bounds the lookups in a second, on all nodes together. Zero
	// stands for PageSize.
	LookupRate int
	// MaxBody bounds a caller's body, and what a body is unpacked to for its fields to be read.
	MaxBody     int64
	KeepRequest bool
	// ReadThrough lets reads without a GUID go to the backend unrecorded.
	ReadThrough bool
}
