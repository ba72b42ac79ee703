package relay

// Class says what became of a Done request, for those who do not know the
// backend's codes. It is stored, and is public under the name "outcome".
type Class string

// The classes. Before Done the class is empty.
const (
	ClassApproved  Class = "approved"
	ClassDeclined  Class = "declined"
	ClassCancelled Class = "cancelled" // it was never executed
	ClassExecuted  Class = "executed"  // the hub cannot tell whether it was approved
)

// Rules know what a target's answers mean.
type Rules interface {
	// Settled reads the answer that an operator gives. Code is the operator's,
	// and may be empty.
	Settled(answer *Answer, code Code) (Code, Class)
}
