package relay

// Summary is what a caller is told of its GUID. The ledger has committed it,
// unless it is Unknown, which promises nothing.
type Summary struct {
	State  State
	Code   Code
	Class  Class
	Reason string
	// Answer is set for Done, unless the entry was cancelled or reversed, and for
	// Pending if the backend's answer is known.
	Answer    *Answer
	SettledBy Settler
	// Replayed marks a Done, or the Answer of a Pending, that an earlier request led to.
	Replayed bool
	// Reversing marks an Unknown that the hub is undoing.
	Reversing bool
	// Accepted marks a Received that this request led to.
	Accepted bool
}

func (e *Entry) summary() Summary {
	return Summary{
		State: e.State, Code: e.Code, Class: e.Class, Reason: e.Reason, Answer: e.Answer, SettledBy: e.SettledBy,
		Replayed: e.State == Done || e.State == Pending && e.Answer != nil, Reversing: e.State == Unknown && e.Reversal == ReversalBegun,
	}
}

func (s Summary) inProgress() bool { return s.State == Sent || s.State == Received }
