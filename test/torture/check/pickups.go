package check

import "cmp"

// pickups wants "waybill collect" to have saved each clean message of its type once, and nothing
// else. It goes by the bytes alone, since a file has no id and its name may have been taken.
func (j *judge) pickups() {
	type content struct {
		pickups []*Op
		// An erased message may have been saved before. The others are due.
		due, erased []string
	}
	contents := byID[content]{}
	for _, m := range j.Final.Inbound {
		if j.Collected == "" || m.Type != j.Collected || m.Scan != Clean {
			continue
		}
		if c := contents.at(string(cmp.Or(m.Served, m.SHA256))); m.ErasedAt.IsZero() {
			c.due = append(c.due, m.ID)
		} else {
			c.erased = append(c.erased, m.ID)
		}
	}
	for i := range j.Ops {
		if op := &j.Ops[i]; op.Kind == Pickup {
			c := contents.at(string(op.Got))
			if c.pickups = append(c.pickups, op); op.Marked {
				j.report(InfectedOut, op.Name, "in %v", op)
			}
		}
	}
	for digest, c := range contents {
		switch most := len(c.due) + len(c.erased); {
		case most == 0:
			j.report(Altered, c.pickups[0].Name, "%v gave %s, which no clean message has", c.pickups[0], digest)
		case len(c.pickups) > most:
			j.report(Doubled, digest, "collect saved %v of %v and the erased %v", c.pickups, c.due, c.erased)
		case len(c.pickups) < len(c.due):
			j.report(Skipped, digest, "collect saved only %v of %v", c.pickups, c.due)
		}
	}
}
