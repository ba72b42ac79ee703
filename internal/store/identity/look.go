package identity

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// joinLook waits for the look under way, or makes one.
func (g *Guard) joinLook(ctx context.Context) error {
	_, err := g.look(context.WithoutCancel(ctx))
	return err
}

// sight is a database's state, and the note that it was compared with.
type sight struct {
	state State
	note  Note
}

func (g *Guard) look(ctx context.Context) (sight, error) {
	seen, err, _ := g.looks.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		seen, err := g.checkDatabase(ctx)
		if err != nil {
			g.lookedAt.Store(0)
			return seen, fmt.Errorf("check that the database is the hub's own: %w", err)
		}
		g.lookedAt.Store(int64(time.Since(g.began)) + 1)
		return seen, nil
	})
	return seen.(sight), err
}

func (g *Guard) checkDatabase(ctx context.Context) (sight, error) {
	note := g.currentNote() // before the read, or a newer note would look like a loss
	state, err := g.options.Store.IdentityGet(ctx, note.Node)
	names := g.names
	var found *Stop
	switch {
	case errors.Is(err, ErrLost):
		found = stop(DatabaseLost, err.Error())
	case err != nil:
		return sight{}, err
	case state.ID != g.id:
		found = stop(DatabaseForeign, fmt.Sprintf("the node started on the store %s, and %s holds %s", g.id, names.Database, describe(state.ID)))
	case state.Phase != InUse:
		found = checkPhase(state.Phase, names.Database)
	case state.Behind != "":
		found = stop(DatabaseBehind, state.Behind)
	case note.Ahead(state) != "":
		found = stop(DatabaseBehind, note.Ahead(state))
	}
	g.publish(&g.database, found)
	if found != nil && found.Reason == DatabaseBehind && state.Behind == "" {
		// This tells the other nodes. If it fails, the note stays, and the next look tries again.
		if err := g.options.Store.IdentityBehind(ctx, state.Epoch, found.Finding, note.Progress); err != nil && !errors.Is(err, ErrStale) {
			g.options.Log.Warn("the other nodes could not be told that the database has lost commits", "error", err)
		}
	}
	return sight{state, note}, nil
}
