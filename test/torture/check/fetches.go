package check

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// offeredAs is the evidence on all that waited for a partner under one name.
type offeredAs struct{ messages []*message }

// withContent returns nil if no message of the name has these bytes.
func (o *offeredAs) withContent(content Digest) *message {
	if o == nil || content == "" {
		return nil
	}
	if at := slices.IndexFunc(o.messages, func(m *message) bool { return m.final.Served == content }); at >= 0 {
		return o.messages[at]
	}
	return nil
}

func offeredAt(m *Message) place { return place{partner: m.Partner, name: cmp.Or(m.Name, m.ID)} }

// placeNamed knows that a message without a name is shown as its id with an extension.
func (j *judge) placeNamed(partner, name string) place {
	if m := j.outbound.peek(strings.TrimSuffix(name, path.Ext(name))).final; m != nil && m.Name == "" {
		name = m.ID
	}
	return place{partner: partner, name: name}
}

// indexOffered makes each whole download by SFTP a read of its message, and each rm an ack of the one that it meant.
func (j *judge) indexOffered() {
	j.offered = map[place]*offeredAs{}
	for i := range j.Final.Outbound {
		m := &j.Final.Outbound[i]
		under := cmp.Or(j.offered[offeredAt(m)], new(offeredAs))
		under.messages, j.offered[offeredAt(m)] = append(under.messages, j.outbound[m.ID]), under
	}
	for i := range j.Ops {
		op := &j.Ops[i]
		if op.Kind != Fetch && op.Kind != Remove {
			continue
		}
		under := j.offered[j.placeNamed(op.Party, op.Name)]
		if m := under.withContent(op.Got); m != nil {
			m.reads = append(m.reads, op)
		}
		if m := under.withContent(op.Sent); m != nil {
			m.acks = append(m.acks, op)
		}
		if under != nil && op.Kind == Remove {
			for _, m := range under.messages {
				m.removes = append(m.removes, op)
			}
		}
	}
}

// fetches judges what partners have listed, read and confirmed by SFTP.
func (j *judge) fetches() {
	unconfirmed := map[string][]*message{}
	for id, m := range j.outbound {
		switch {
		case m.final == nil:
		case m.final.AcknowledgedAt.IsZero():
			unconfirmed[m.final.Partner] = append(unconfirmed[m.final.Partner], m)
		case slices.ContainsFunc(m.acks, func(ack *Op) bool { return ack.Kind == Ack }): // by its id, which needs no download
		case !slices.ContainsFunc(m.reads, func(read *Op) bool { return read.Got != "" }):
			j.report(Unread, id, "it is confirmed, and %s never had all of it", m.final.Partner)
		}
	}
	for i := range j.Ops {
		switch op := &j.Ops[i]; {
		case op.Kind == Fetch && op.Got != "" && j.offered[j.placeNamed(op.Party, op.Name)].withContent(op.Got) == nil:
			j.report(Altered, op.Name, "%v gave %s, which no message of that name has for %s", op, op.Got, op.Party)
		case op.Kind == Browse && op.Completed():
			j.shows(op, unconfirmed[op.Party])
		}
	}
}

// shows wants a listing to have the name of each message that waited throughout.
func (j *judge) shows(listing *Op, unconfirmed []*message) {
	shown := map[place]bool{}
	for _, name := range listing.Listed {
		shown[j.placeNamed(listing.Party, name)] = true
	}
	for _, m := range unconfirmed {
		if m.acceptedBefore(listing.Start) && !shown[offeredAt(m.final)] {
			j.report(Skipped, m.final.ID, "%v lacks it", listing)
		}
	}
}
