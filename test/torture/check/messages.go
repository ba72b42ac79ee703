package check

import "slices"

func sameContent(a, b *Op) bool { return a.Party == b.Party && a.Sent == b.Sent }

func (j *judge) messages(direction byID[message]) {
	for id, m := range direction {
		j.oneContent(id, m)
		j.kept(id, m)
		j.unaltered(id, m)
	}
}

func (j *judge) oneContent(id string, m *message) {
	for _, put := range m.puts {
		rivalled := slices.ContainsFunc(m.puts, func(rival *Op) bool { return !sameContent(rival, put) && rival.Start.Before(put.End) })
		switch {
		case put.Status == 201 && !sameContent(put, m.accepted):
			j.report(TwoContents, id, "%v and %v differ", m.accepted, put)
		case put.Status == 409 && (!rivalled || m.accepted != nil && sameContent(put, m.accepted)):
			j.report(FalseConflict, id, "%v", put)
		}
	}
	if m.final == nil {
		return
	}
	if m.accepted != nil && m.final.Partner != m.accepted.Party {
		j.report(WrongOwner, id, "%v was for %s, but it belongs to %s", m.accepted, m.accepted.Party, m.final.Partner)
	}
	for _, read := range slices.Concat(m.reads, m.receipts) {
		if read.Status == 200 && read.Kind != Collect && read.Party != m.final.Partner {
			j.report(WrongOwner, id, "%v was for %s, but it belongs to %s", read, read.Party, m.final.Partner)
		}
	}
}

// entitled reports whether a read was by someone who may see the message.
func entitled(read *Op, owner string) bool { return read.Kind == Collect || read.Party == owner }

func (j *judge) kept(id string, m *message) {
	reads := slices.Concat(m.reads, m.receipts)
	if m.final == nil {
		if at := slices.IndexFunc(reads, func(read *Op) bool { return read.Status == 200 }); at >= 0 {
			j.report(Lost, id, "it is gone after %v", reads[at])
		}
	} else if len(m.puts) == 0 && m.final.Metadata.InReplyTo == "" {
		j.report(Invented, id, "it is listed for %s", m.final.Partner)
	}
	if m.accepted == nil {
		return
	}
	switch {
	case m.final == nil:
		j.report(Lost, id, "it is gone after %v", m.accepted)
	case m.final.Scan == Waiting, m.erased(): // files and erasures judge whether it may be
	case m.final.Served == "" && !m.accepted.Infected:
		j.report(Lost, id, "it cannot be downloaded in the end: %s %s", m.final.Scan, m.final.ScanReason)
	}
	for _, read := range reads {
		if read.Status == 404 && m.acceptedBefore(read.Start) && entitled(read, m.accepted.Party) {
			j.report(Lost, id, "%v came after %v", read, m.accepted)
		}
	}
}

// holds reports whether these can be the message's bytes.
func (m *message) holds(got Digest) bool {
	switch {
	case m.accepted != nil:
		return got == m.accepted.Sent
	case len(m.puts) > 0:
		return slices.ContainsFunc(m.puts, func(put *Op) bool { return put.Sent == got && put.Status != 409 })
	}
	return m.final == nil || got == m.final.Served // a reply, which routes compares with the book
}

func (j *judge) unaltered(id string, m *message) {
	for _, read := range slices.Concat(m.reads, m.receipts) {
		if read.Got != "" && !m.holds(read.Got) {
			j.report(Altered, id, "%v gave %s", read, read.Got)
		}
	}
	if m.final != nil && m.final.Served != "" && !m.holds(m.final.Served) {
		j.report(Altered, id, "the last download gave %s", m.final.Served)
	}
}

func (j *judge) acknowledgements() {
	for id, m := range j.outbound {
		for _, ack := range m.acks {
			if ack.Status == 204 && (m.final == nil || m.final.AcknowledgedAt.IsZero()) {
				j.report(LostAck, id, "%v left no trace", ack)
			}
		}
	}
}
