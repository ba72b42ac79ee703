package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Names are how findings call the parts.
type Names struct{ Folder, Database, Payloads string }

// Evidence is what the parts say of themselves before a start.
//
// The database must be read last. Another node may be starting too, and it
// writes the database first: so no copy of the id is seen without its original.
type Evidence struct {
	Names Names
	Note  Note
	// Served means that a hub has run in the data folder. It tells of releases that left no note.
	Served bool
	// Beside is the data folder's waybill.db, where the database is PostgreSQL.
	Beside Found
	Marks  map[blob.Bucket]Mark
	// Database has the Progress of the Note's node.
	Database Found

	Payloads Payloads
}

// Payloads is a payload store, and how long a message can be expected there.
type Payloads struct {
	Store     blob.Marked
	Retention time.Duration
}

// Check returns the gravest Stop that the evidence gives, or nil. It writes nothing.
// An error leaves open whether there is a Stop.
func Check(ctx context.Context, e Evidence) (*Stop, error) {
	id, former := e.Claim()
	if found := cmp.Or(e.checkPhases(), e.checkDatabase(former), checkMarks(e.Marks, id, former, e.Names)); found != nil {
		return found, nil
	}
	state := e.Database.State
	if state.ID == "" && len(e.Marks) > 0 && e.Database.Used {
		// It is about to take the payloads' id, so they had better be its own.
		if missing, err := e.Payloads.lack(ctx, e.Database.Newest, buckets); err != nil {
			return nil, err
		} else if missing > 0 {
			return stop(PayloadsForeign, fmt.Sprintf("%s carries the id %s, and holds none of the newest messages of %s",
				e.Names.Payloads, id, e.Names.Database)), nil
		}
	}
	state.ID = id
	if finding := cmp.Or(state.Behind, e.Note.Ahead(state)); finding != "" {
		return stop(DatabaseBehind, finding), nil
	}
	return e.Payloads.checkUnmarked(ctx, e.Database.Newest, unmarked(e.Marks, id), e.Names)
}

// Claim returns the id that the database has or is to get, and the store that it
// takes the place of. The id is empty where any new one will do.
func (e Evidence) Claim() (id, former ID) {
	switch db := e.Database; {
	case db.ID != "":
		return db.ID, db.Former
	case db.Used: // from before ids; if the id exists elsewhere, this is an old copy
		return cmp.Or(e.Note.ID, e.Marks[blob.Internal].ID, e.Marks[blob.Partner].ID), ""
	case !e.Beside.Used && e.Beside.Phase == InUse: // an embedded hub that never stored anything leaves nothing to lose
		return "", e.Beside.ID
	}
	return "", ""
}

func (e Evidence) checkPhases() *Stop {
	if e.Beside.Phase == Moving && !e.Database.Used {
		return checkPhase(Moving, "waybill.db in "+e.Names.Folder)
	}
	return checkPhase(e.Database.Phase, e.Names.Database)
}

func checkPhase(phase Phase, part string) *Stop {
	switch phase {
	case InUse:
		return nil
	case MovedAway:
		return stop(Moved, part+" is what the move left behind")
	default:
		return stop(MoveUnfinished, part+" is part of it")
	}
}

func (e Evidence) checkDatabase(former ID) *Stop {
	db, names := e.Database, e.Names
	otherNote := e.Note.ID != "" && e.Note.ID != db.ID && e.Note.ID != former
	if db.ID == "" {
		switch {
		case db.Used:
			return nil
		case e.Beside.Used:
			return stop(DatabaseMissing, fmt.Sprintf("%s is new, and waybill.db in %s has been used", names.Database, names.Folder))
		case otherNote, e.Served && !db.Exists && !e.Beside.Exists:
			return stop(DatabaseMissing, fmt.Sprintf("a hub has run in %s, and %s is absent or empty", names.Folder, names.Database))
		}
		return nil
	}
	switch {
	case otherNote:
		return stop(DatabaseForeign, fmt.Sprintf("%s was used with the store %s, and %s holds the store %s", names.Folder, e.Note.ID, names.Database, db.ID))
	case db.BeganEmpty && e.Beside.Used && e.Beside.ID != db.ID && e.Note.ID != db.ID:
		// A node with an empty folder came first, and could not know.
		return stop(DatabaseForeign, fmt.Sprintf("%s began empty, and waybill.db in %s has been used", names.Database, names.Folder))
	}
	return nil
}

func checkMarks(marks map[blob.Bucket]Mark, id, former ID, names Names) *Stop {
	for _, bucket := range buckets {
		mark, marked := marks[bucket]
		if !marked {
			continue
		}
		if found := checkPhase(mark.Phase, names.Payloads); found != nil {
			return found
		}
		if mark.ID != id && mark.ID != former {
			return stop(PayloadsForeign, fmt.Sprintf("%s carries the id %s, and %s holds %s", names.Payloads, mark.ID, names.Database, describe(id)))
		}
	}
	return nil
}

func describe(id ID) string {
	if id == "" {
		return "no store yet"
	}
	return "the store " + string(id)
}

// Ahead says how the note shows that the database has lost commits, or returns "".
func (n Note) Ahead(db State) string {
	switch {
	case n.ID == "" || n.ID != db.ID || n.Epoch < db.Epoch:
		return ""
	case n.Epoch > db.Epoch:
		return "it is a copy from before the last restore or move, which a node has seen"
	case n.Progress <= db.Progress, db.Progress == 0 && db.Now.Sub(n.Progress.Time()) > ProgressLife:
		return ""
	}
	finding := "a node saw it commit until " + n.Progress.Time().Format(time.RFC3339)
	if db.Progress == 0 {
		return finding + ", and it knows nothing of that node"
	}
	return finding + ", and it has that node's commits only until " + db.Progress.Time().Format(time.RFC3339)
}

// unmarked returns the buckets that do not carry the id.
func unmarked(marks map[blob.Bucket]Mark, id ID) []blob.Bucket {
	return slices.DeleteFunc(slices.Clone(buckets), func(bucket blob.Bucket) bool {
		mark, marked := marks[bucket]
		return marked && mark.ID == id
	})
}

func (p Payloads) checkUnmarked(ctx context.Context, newest []Message, in []blob.Bucket, names Names) (*Stop, error) {
	missing, err := p.lack(ctx, newest, in)
	if err != nil || missing == 0 {
		return nil, err
	}
	return stop(PayloadsMissing, fmt.Sprintf("%s carries no id, and holds none of the database's newest messages (%d looked for)", names.Payloads, missing)), nil
}

// lack counts the unexpired messages of some buckets, if not one of them is there.
func (p Payloads) lack(ctx context.Context, newest []Message, in []blob.Bucket) (missing int, err error) {
	for _, message := range newest {
		if message.Age >= p.Retention || !slices.Contains(in, message.Object.Bucket) {
			continue
		}
		switch _, err := p.Store.Stat(ctx, message.Object); {
		case errors.Is(err, blob.ErrNotFound):
			missing++
		case !errors.Is(err, blob.ErrDenied): // a policy may deny what has not been scanned, which says nothing
			return 0, err
		}
	}
	return missing, nil
}
