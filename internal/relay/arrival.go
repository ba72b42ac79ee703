package relay

import "cmp"

// arrival is a request on its way into the ledger. Its Entry is what would be stored.
type arrival struct {
	Entry
	withheld withheld
	// policy is nil for a routed entry, which is known by its message alone.
	policy *Policy
}

// receive prepares a submission for the ledger. An arrival with a flaw must not be
// stored or sent, and only serves to find an earlier one.
func (p *Policy) receive(s *Submission) (_ arrival, flaw error) {
	request, rest, flaw := p.split(s.Request)
	if s.Async && p.withholds() {
		flaw = errNotAsync
	}
	entry := Entry{GUID: s.GUID, Target: p.Name, Caller: s.Caller, Request: request, Partial: !rest.isEmpty(), Fingerprint: p.fingerprint(s.Caller, &request)}
	return arrival{entry, rest, p}, cmp.Or(s.Flaw, flaw)
}
