package check

import "time"

// exit is a moment by which bytes of a partner's message had left the hub.
type exit struct {
	what   string
	by     time.Time
	marked bool
}

func (j *judge) exits(id string, m *message) (exits []exit) {
	for _, read := range m.reads {
		if read.Status == 200 {
			exits = append(exits, exit{read.String(), read.End, read.Marked})
		}
	}
	for _, arrival := range j.guids.peek(id).arrivals {
		exits = append(exits, exit{"a request to the bank", arrival.At, arrival.Marked})
	}
	return exits
}

func (j *judge) gate() {
	for id, m := range j.inbound {
		infected := m.accepted != nil && m.accepted.Infected
		for _, exit := range j.exits(id, m) {
			if infected || exit.marked {
				j.report(InfectedOut, id, "in %s", exit.what)
			} else {
				j.scannedBy(id, m, exit)
			}
		}
		if m.final == nil || m.accepted == nil {
			continue
		}
		if infected && m.final.Served != "" {
			j.report(InfectedOut, id, "in the last download")
		}
		if !m.mayHave(m.final.Scan) {
			j.report(WrongVerdict, id, "it ends as %q; infected: %t", m.final.Scan, infected)
		}
		for _, receipt := range m.receipts {
			if receipt.Scan != "" && !m.mayHave(receipt.Scan) {
				j.report(WrongVerdict, id, "%v; infected: %t", receipt, infected)
			}
		}
	}
}

// mayHave reports whether an accepted message can have that status at some time.
func (m *message) mayHave(status Scan) bool {
	switch status {
	case Pending, ScanFailed:
		return true
	case Threat:
		return m.accepted.Infected
	case Clean:
		return !m.accepted.Infected
	case Waiting:
		return needsChecksum(m.accepted)
	case Erased:
		return len(m.erasures) > 0
	}
	return false
}

// scannedBy looks for a sign that there was no clean verdict yet. A clean
// message never loses its verdict, not even by an erasure.
func (j *judge) scannedBy(id string, m *message, exit exit) {
	if m.final != nil && m.final.Scan != Clean {
		j.report(UnscannedOut, id, "in %s, and it ends as %s", exit.what, m.final.Scan)
	}
	for _, receipt := range m.receipts {
		if receipt.Start.After(exit.by) && receipt.Scan != "" && receipt.Scan != Clean {
			j.report(UnscannedOut, id, "in %s, before %v", exit.what, receipt)
		}
	}
	for _, read := range m.reads {
		if read.Start.After(exit.by) && read.Status == 403 {
			j.report(UnscannedOut, id, "in %s, before %v", exit.what, read)
		}
	}
}
