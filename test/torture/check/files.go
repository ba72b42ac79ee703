package check

import (
	"cmp"
	"slices"
	"time"
)

// place is a file's name in a partner's folder. What waits for a partner has no type.
type place struct{ partner, messageType, name string }

func placeOf(op *Op) place { return place{op.Party, op.Type, op.Name} }

// sentAs is the evidence on all that was sent under one name.
type sentAs struct {
	// steps are the ops that can change what the name stands for.
	steps []*Op
	files byID[sentFile] // by digest
}

// sentFile is the evidence on one name with one content.
type sentFile struct {
	puts, checksums, drops, watched []*Op
	// messages holds the ids of those that have this name and content in the end.
	messages []string
}

// isFinal reports an op by which SFTP gives a file its final name.
func isFinal(op *Op) bool { return op.Kind == Put || op.Kind == Rename }

func needsChecksum(op *Op) bool { return isFinal(op) && op.Routed && !op.Document }

func acknowledged(op *Op) bool { return op.Status == 201 }

func (j *judge) sentFile(at place, content Digest) *sentFile {
	if j.sent[at] == nil {
		j.sent[at] = &sentAs{files: byID[sentFile]{}}
	}
	return j.sent[at].files.at(string(content))
}

// indexSent makes each file that was closed a put of the message with its name and bytes.
func (j *judge) indexSent() {
	j.sent = map[place]*sentAs{}
	for _, m := range j.Final.Inbound {
		if m.Name != "" {
			f := j.sentFile(place{m.Partner, m.Type, m.Name}, m.SHA256)
			f.messages = append(f.messages, m.ID)
		}
	}
	for i := range j.Ops {
		op := &j.Ops[i]
		if !isFinal(op) && op.Kind != Checksum && op.Kind != Watched {
			continue
		}
		f := j.sentFile(placeOf(op), op.Sent)
		switch under := j.sent[placeOf(op)]; {
		case op.Kind == Watched:
			f.watched = append(f.watched, op)
		case op.Cut == Dropped:
			f.drops = append(f.drops, op)
		case op.Kind == Checksum:
			f.checksums, under.steps = append(f.checksums, op), append(under.steps, op)
		default:
			f.puts, under.steps = append(f.puts, op), append(under.steps, op)
			for _, id := range f.messages {
				j.inbound.at(id).put(op)
			}
		}
	}
}

// files judges what partners have sent by SFTP and through watched folders.
func (j *judge) files() {
	for at, under := range j.sent {
		for _, f := range under.files {
			j.counted(at, f)
			j.neverClosed(at, f)
			if len(f.puts) == 0 || !needsChecksum(f.puts[0]) {
				continue
			}
			for _, id := range f.messages {
				j.heldUntilProved(id, f)
				if j.inbound[id].final.Scan == Waiting && under.proves(f) {
					j.report(Unsettled, id, "%s still waits, though its checksum was acknowledged", at.name)
				}
			}
		}
	}
}

// counted wants one message for each time that a watched file was written. By SFTP, all times are one.
func (j *judge) counted(at place, f *sentFile) {
	least, most := len(f.watched), len(f.watched)+min(len(f.puts), 1)
	if slices.ContainsFunc(f.puts, acknowledged) {
		least++
	}
	switch {
	case len(f.messages) < least:
		j.report(Lost, at.name, "%v should be %d messages, and there are only %v", slices.Concat(f.puts, f.watched), least, f.messages)
	case len(f.messages) > most && most > 0: // what nobody sent is Invented
		j.report(Doubled, at.name, "%v should be %d messages, and there are %v", slices.Concat(f.puts, f.watched), most, f.messages)
	}
}

func (j *judge) neverClosed(at place, f *sentFile) {
	if len(f.drops) > 0 && len(f.puts) == 0 && (len(f.messages) > 0 || slices.ContainsFunc(f.drops, acknowledged)) {
		j.report(HalfFile, at.name, "%v was never closed, and was taken: %v", f.drops, f.messages)
	}
}

// heldUntilProved looks for a sign that a file for a route went on before its checksum came. Half a file never gets one.
func (j *judge) heldUntilProved(id string, f *sentFile) {
	m, rule := j.inbound[id], Unproven
	if f.puts[0].Cut == Halved {
		rule = HalfFile
	}
	for _, exit := range j.exits(id, m) {
		if !slices.ContainsFunc(f.checksums, func(checksum *Op) bool { return checksum.Start.Before(exit.by) }) {
			j.report(rule, id, "%v came out in %s", f.puts[0], exit.what)
		}
	}
	if len(f.checksums) == 0 && m.final.Scan != Waiting && m.final.Scan != Erased {
		j.report(rule, id, "%v ends as %s", f.puts[0], cmp.Or(m.final.Scan, "nothing"))
	}
}

// proves reports whether a file and its checksum were both acknowledged, and no other of
// either can have come between them. That one would rightly have taken over the name.
func (s *sentAs) proves(f *sentFile) bool {
	for _, put := range f.puts {
		for _, checksum := range f.checksums {
			pair := []*Op{put, checksum}
			from := slices.MinFunc(pair, func(a, b *Op) int { return a.Start.Compare(b.Start) }).Start
			to := slices.MaxFunc(pair, func(a, b *Op) int { return a.End.Compare(b.End) }).End
			rival := func(step *Op) bool { return step.Sent != put.Sent && step.mayActWithin(from, to) }
			if acknowledged(put) && acknowledged(checksum) && !slices.ContainsFunc(s.steps, rival) {
				return true
			}
		}
	}
	return false
}

func (o *Op) mayActWithin(from, to time.Time) bool {
	return o.Start.Before(to) && (!o.Completed() || o.End.After(from))
}
