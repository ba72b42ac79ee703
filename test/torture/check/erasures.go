package check

import "slices"

func (m *message) erased() bool { return m.final != nil && !m.final.ErasedAt.IsZero() }

// erasures wants a payload to be gone once an operator was told so, and not before one asked.
func (j *judge) erasures() {
	for id, m := range j.inbound {
		if m.erased() && len(m.erasures) == 0 {
			j.report(Lost, id, "it is erased, and nobody asked for that")
		}
		done := earliest(m.erasures, func(op *Op) bool { return op.Status == 200 })
		if done != nil && (!m.erased() || m.final.Served != "") {
			j.report(Unerased, id, "it is back in the end, after %v", done)
		}
		for _, read := range m.reads {
			asked := slices.ContainsFunc(m.erasures, func(op *Op) bool { return op.Start.Before(read.End) })
			switch {
			case read.Status == 410 && !asked:
				j.report(Lost, id, "%v came before any erasure", read)
			case read.Status == 200 && done != nil && read.Start.After(done.End):
				j.report(Unerased, id, "%v came after %v", read, done)
			}
		}
	}
}
