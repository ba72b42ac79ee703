package check

// Tally says how much a history holds.
type Tally struct {
	// Completed counts the ops that are Completed, and Interrupted the others.
	Completed, Interrupted int
	ByKind                 map[Kind]int
	Seen                   map[Sight]int
	// Taken and Reversed count the transactions that a caller saw PENDING, or reversed.
	Taken, Reversed int
	// Files counts the whole files that SFTP acknowledged, and CutFiles those that were cut on purpose.
	Files, CutFiles int
}

// Sight is an answer without which some rule has nothing to judge.
type Sight string

// The sights.
const (
	SawAccepted  Sight = "an accepted upload"
	SawConflict  Sight = "a conflict"
	SawThreat    Sight = "a threat found"
	SawCollected Sight = "a collected message"
	SawListed    Sight = "a listed message"
	SawEvent     Sight = "an event in the feed"
	SawWebhook   Sight = "an event at the webhook"
	SawDone      Sight = "a DONE call"
	SawRouted    Sight = "a DONE route"
	SawNewRoute  Sight = "an upload for a route that is being added"
	SawPending   Sight = "a pending scan"
	SawUnknown   Sight = "an UNKNOWN call"
	SawFailed    Sight = "a FAILED call"
	SawTaken     Sight = "a PENDING call"
	SawReversed  Sight = "a reversed call"
	SawOrdered   Sight = "an operator's reversal"
	SawEnding    Sight = "word of a transaction's end"
	SawBroken    Sight = "a write without an answer"

	SawDocument Sight = "a document by SFTP"
	SawRenamed  Sight = "a renamed file"
	SawChecksum Sight = "a checksum"
	SawHalved   Sight = "half a file closed for a route"
	SawDropped  Sight = "a file dropped in the middle"
	SawWaiting  Sight = "a file that waits"
	SawRepeated Sight = "a file put again"
	SawResumed  Sight = "a resumed download"
	SawRemoved  Sight = "a file confirmed by rm"
	SawUnread   Sight = "an rm refused as unread"
	SawWatched  Sight = "a watched file"
	SawAnew     Sight = "a watched file written anew"
	SawPickup   Sight = "a file saved by collect"
	SawErased   Sight = "an erasure"
)

var sights = map[Sight]func(*Op) bool{
	SawAccepted:  func(op *Op) bool { return op.Kind == Upload && op.Status == 201 },
	SawConflict:  func(op *Op) bool { return (op.Kind == Upload || op.Kind == Publish) && op.Status == 409 },
	SawThreat:    func(op *Op) bool { return op.Scan == Threat },
	SawCollected: func(op *Op) bool { return op.Kind == Collect && op.Got != "" },
	SawListed:    func(op *Op) bool { return op.Kind == List && len(op.Listed) > 0 },
	SawEvent:     func(op *Op) bool { return op.Kind == Feed && len(op.Events) > 0 },
	SawWebhook:   func(op *Op) bool { return op.Kind == Webhook && len(op.Events) > 0 },
	SawDone:      func(op *Op) bool { return isCall(op) && op.State == Done },
	SawRouted:    func(op *Op) bool { return op.Kind == Receipt && op.State == Done },
	SawNewRoute:  func(op *Op) bool { return op.MayBeRouted && op.Status == 201 },
	SawPending:   func(op *Op) bool { return op.Scan == Pending },
	SawUnknown:   func(op *Op) bool { return op.State == Unknown },
	SawFailed:    func(op *Op) bool { return op.State == Failed },
	SawTaken:     func(op *Op) bool { return op.State == Taken },
	SawReversed:  func(op *Op) bool { return op.State == Done && op.Code == CodeReversed },
	SawOrdered:   func(op *Op) bool { return op.Kind == Reverse && op.Status == 200 },
	SawEnding:    func(op *Op) bool { return op.Ending != nil },
	SawBroken:    func(op *Op) bool { return op.Sent != "" && op.Name == "" && op.Status == 0 },

	SawDocument: func(op *Op) bool { return isFinal(op) && op.Document && op.Status == 201 },
	SawRenamed:  func(op *Op) bool { return op.Kind == Rename && op.Status == 201 },
	SawChecksum: func(op *Op) bool { return op.Kind == Checksum && op.Status == 201 },
	SawHalved:   func(op *Op) bool { return isFinal(op) && op.Cut == Halved && op.Routed && op.Status == 201 },
	SawDropped:  func(op *Op) bool { return op.Cut == Dropped },
	SawWaiting:  func(op *Op) bool { return op.Scan == Waiting },
	SawRepeated: func(op *Op) bool { return isFinal(op) && op.Anew && op.Status == 201 },
	SawResumed:  func(op *Op) bool { return op.Resumed && op.Got != "" },
	SawRemoved:  func(op *Op) bool { return op.Kind == Remove && op.Status == 204 },
	SawUnread:   func(op *Op) bool { return op.Kind == Remove && op.Status == 409 },
	SawWatched:  func(op *Op) bool { return op.Kind == Watched && op.Status == 201 },
	SawAnew:     func(op *Op) bool { return op.Kind == Watched && op.Anew && op.Status == 201 },
	SawPickup:   func(op *Op) bool { return op.Kind == Pickup },
	SawErased:   func(op *Op) bool { return op.Kind == Erase && op.Status == 200 },
}

// Count tallies a history.
func Count(ops []Op) Tally {
	tally := Tally{ByKind: map[Kind]int{}, Seen: map[Sight]int{}}
	guids := map[Sight]map[string]bool{SawTaken: {}, SawReversed: {}}
	for i := range ops {
		op := &ops[i]
		if op.Completed() {
			tally.Completed++
			tally.ByKind[op.Kind]++
		} else {
			tally.Interrupted++
		}
		switch {
		case op.Cut != "" && op.Kind != Rename:
			tally.CutFiles++
		case op.Cut == "" && isFinal(op) && op.Status == 201:
			tally.Files++
		}
		for sight, shows := range sights {
			if shows(op) {
				tally.Seen[sight]++
				if seen := guids[sight]; seen != nil {
					seen[op.ID] = true
				}
			}
		}
	}
	tally.Taken, tally.Reversed = len(guids[SawTaken]), len(guids[SawReversed])
	return tally
}
