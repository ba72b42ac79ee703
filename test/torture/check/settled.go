package check

func (j *judge) routes() {
	replies := map[string][]Message{}
	for _, m := range j.Final.Outbound {
		if to := m.Metadata.InReplyTo; to != "" {
			replies[to] = append(replies[to], m)
		}
	}
	for id, answers := range replies {
		j.replied(id, answers)
	}
	for id, m := range j.inbound {
		if m.accepted == nil || m.final == nil {
			continue
		}
		g, routable := j.guids.peek(id), m.accepted.Routed || m.accepted.MayBeRouted
		for _, arrival := range g.arrivals {
			if !routable || arrival.Partner != m.accepted.Party || arrival.Request != "" && arrival.Request != m.accepted.Sent {
				j.report(WrongRequest, id, "the bank got what %v did not ask for", m.accepted)
			}
		}
		// A transaction in any state is shown to operators, and settled judges the state.
		promise := earliest(m.receipts, func(op *Op) bool { return op.State != "" })
		denial := earliest(m.receipts, func(op *Op) bool { return op.Scan == Clean && op.State == "" })
		if denial != nil && (g.final != nil || len(g.arrivals) > 0) {
			j.report(Unpromised, id, "%v had passed the gate and named no route", denial)
		}
		switch {
		case g.final == nil && promise != nil:
			j.report(Unrouted, id, "%v said %s, but it was neither executed nor shown", promise, promise.State)
		case !routable || m.final.Scan != Clean:
		case g.final == nil && m.accepted.Routed:
			j.report(NoReply, id, "no route took it up")
		case g.final != nil && g.final.State == Done && len(replies[id]) == 0:
			j.report(NoReply, id, "it is DONE, and its partner has no reply")
		}
	}
}

func (j *judge) replied(id string, replies []Message) {
	m := j.inbound.peek(id)
	g, asked, reply := j.guids.peek(id), m.final, replies[0]
	switch {
	case len(replies) > 1:
		j.report(WrongReply, id, "it has %d replies", len(replies))
	case asked == nil || asked.Partner != reply.Partner:
		j.report(WrongReply, id, "the reply %s went to %s, who did not ask", reply.ID, reply.Partner)
	case g.final == nil || g.final.State != Done || g.final.Code != reply.Metadata.Code:
		j.report(WrongReply, id, "the ledger does not show the code of the reply %s", reply.ID)
	case g.final.Code == CodeCancelled && m.erased():
	case len(g.executed) == 0 || reply.Served != g.executed[0].Answer:
		// Nothing else cancels a clean routed message, so every other reply is the bank's.
		j.report(WrongReply, id, "the reply %s is not the bank's answer", reply.ID)
	}
}

// settled is stricter than promised: with a lookup, a scanner and sinks that all work,
// nothing has a reason to wait for an operator but FAILED, SCAN_FAILED and a file without its proof.
func (j *judge) settled() {
	for _, t := range j.Final.Transactions {
		switch {
		case t.State != Done && t.State != Failed:
			j.report(Unsettled, t.GUID, "it is still %s: %s", t.State, t.Reason)
		case t.State == Failed && j.Expiring != "" && t.Target == j.Expiring:
			j.report(Unsettled, t.GUID, "it is FAILED, and has not expired")
		case t.State == Failed && t.Reason == "":
			j.report(NoReason, t.GUID, "it is FAILED")
		}
	}
	for _, m := range j.Final.Inbound {
		switch {
		case m.Scan == Pending:
			j.report(Unsettled, m.ID, "it still waits for its scan")
		case (m.Scan == ScanFailed || m.Scan == Waiting) && m.ScanReason == "":
			j.report(NoReason, m.ID, "it is %s", m.Scan)
		}
	}
	for _, sink := range j.Final.Sinks {
		if sink.Waiting > 0 || sink.Parked > 0 {
			j.report(Unsettled, sink.Name, "the sink has %d waiting and %d parked: %s", sink.Waiting, sink.Parked, sink.Fault)
		}
	}
}
