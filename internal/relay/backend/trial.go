package backend

import "github.com/waybill/waybill/internal/relay"

// Connection is the result of connecting to one address, without a request.
type Connection struct {
	// Key is the target's setting that names the address, such as url[1] or lookup.url.
	Key string
	Err error
}

// Inquiry is the result of a lookup at one address, for a GUID that was never used.
type Inquiry struct {
	// Key is lookup.url, or the entry of url that stands in for it.
	Key     string
	StandIn bool
	// Answered is false if the lookup could not be made, or had no answer.
	Answered bool
	// Unauthorized says that the backend refused the hub's credentials.
	Unauthorized bool
	// Outcome is how the rules read the answer.
	Outcome relay.Outcome
	// Invented lists the placeholders that were given made-up values.
	Invented []string
}
