package relay

import (
	"time"

	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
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
	Callers []Caller
	// Mount is a path that is served as the target's own, or empty.
	Mount  string
	Errors ErrorStyle
	// A GUID comes from GUIDField, from GUIDFrom, or else from the caller's Key.
	GUIDField    field.Path
	GUIDFrom     *template.Template
	IgnoreFields []field.Path
	// PassHeaders, in their canonical form, and NeverStore are sent and never stored.
	PassHeaders []string
	NeverStore  []field.Path
	// IndexFields are sorted by name.
	IndexFields []IndexField
	// WaitInProgress lets a resend wait for the attempt under way.
	WaitInProgress bool
	Window         Window
	MaxAttempts    int
	MaxConcurrent  int
	// ReprocessEvery is zero where Failed entries are sent only on command.
	ReprocessEvery time.Duration
	// ExpireFailed is zero where a Failed entry is never cancelled by itself.
	ExpireFailed time.Duration
	// Reversal is nil where the backend has none.
	Reversal *ReversalPolicy
	// LookupEvery is zero where the backend has no lookup.
	LookupEvery time.Duration
	// LookupRate bounds the lookups in a second, on all nodes together. Zero
	// stands for PageSize.
	LookupRate int
	// MaxBody bounds a body that is held in memory, and what one is unpacked to.
	MaxBody     int64
	KeepRequest bool
	// ReadThrough lets reads without a GUID go to the backend unrecorded.
	ReadThrough bool
}

// ReversalPolicy says when a target's Unknown entries are undone.
type ReversalPolicy struct {
	// Automatic begins a reversal After an entry's ResolveAfter. Otherwise only an operator does.
	Automatic bool
	After     time.Duration
}

// IndexField is a field of requests by which operators find transactions.
type IndexField struct {
	Name string
	Path field.Path
}

// ErrorStyle is the form in which a door gives the hub's own answers.
type ErrorStyle string

// The styles. The zero value stands for ErrorsAsProblems.
const (
	ErrorsAsProblems ErrorStyle = "problem"
	ErrorsAsSOAP11   ErrorStyle = "soap11"
	ErrorsAsSOAP12   ErrorStyle = "soap12"
)
