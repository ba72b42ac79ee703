package move

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/waybill/waybill/internal/store/identity"
)

// ticket ties one target to a move. A run that finds a target without it draws
// a new one, so what an earlier run left elsewhere can never be finished too.
type ticket string

func newTicket() ticket { return ticket(rand.Text()) }

// record is what a move keeps in a mark. The hub's database has all of it, and
// a target only its own ticket. Its JSON is a stored format.
type record struct {
	// Database and Payloads are empty for a part that stays.
	Database ticket `json:"database,omitempty"`
	Payloads ticket `json:"payloads,omitempty"`
	// Copy is the path of a target that is an SQLite file. That has the whole
	// record too, and must not be taken for the source.
	Copy string `json:"copy,omitempty"`
	// Checked is set once the targets are known to hold everything.
	Checked *Counts `json:"checked,omitempty"`
}

func recordOf(mark identity.Mark) (r record, err error) {
	if mark.Phase == identity.InUse {
		return r, nil
	}
	if err := json.Unmarshal([]byte(mark.Move), &r); err != nil {
		return r, fmt.Errorf("the record of the move is damaged: %w", err)
	}
	return r, nil
}

// mark returns the mark of a part of the store id that holds the record.
func (r record) mark(id identity.ID, phase identity.Phase) identity.Mark {
	text, _ := json.Marshal(r) // it holds only texts and numbers
	return identity.Mark{ID: id, Phase: phase, Move: string(text)}
}

// parts names what the move takes.
func (r record) parts() string {
	switch {
	case r.Payloads == "":
		return "the database"
	case r.Database == "":
		return "the payloads"
	}
	return "the database and the payloads"
}

// fillsDatabase reports whether a database's mark is that of this move's target.
func (r record) fillsDatabase(mark identity.Mark) bool {
	its, err := recordOf(mark)
	return err == nil && mark.Phase == identity.Moving && its.Database != "" && its.Database == r.Database
}

// fillsPayloads reports whether a bucket's mark is that of this move's target.
func (r record) fillsPayloads(mark identity.Mark) bool {
	its, err := recordOf(mark)
	return err == nil && mark.Phase == identity.Moving && its.Payloads != "" && its.Payloads == r.Payloads
}

// occupant says what a mark shows of a target that is not empty.
func occupant(mark identity.Mark) string {
	if mark.Phase == identity.Moving {
		return "what another move, or one that was undone, has left"
	}
	return "the store " + string(mark.ID)
}

// detail describes the move for the audit trail.
func (m *mover) detail() string {
	detail := m.record.parts() + " of " + m.From
	if rows := m.record.Checked.Database; rows != nil {
		detail += fmt.Sprintf("; rows: %d", rows.Total)
	}
	if files := m.record.Checked.Payloads; files != nil {
		detail += fmt.Sprintf("; payloads: %d; missing or damaged: %d", files.Moved, files.Lost)
	}
	return detail
}
