package chaos

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/test/testenv"
)

// Database is a PostgreSQL primary with a synchronous standby. As a Server it is the primary of the moment.
type Database struct {
	Primary *testenv.Postgres
	Standby *testenv.Standby
	// Proxies lead the nodes to the primary, and follow a failover.
	Proxies []*testenv.Proxy

	t          testenv.TB
	options    []testenv.PostgresOption
	volumeSize int64
	volumes    map[*testenv.Postgres]*Volume
	failovers  int
}

// StartDatabase starts a primary. With a volumeSize above zero, it and every
// standby run with fsync, on a Volume of that size.
func StartDatabase(t testenv.TB, volumeSize int64) *Database {
	t.Helper()
	db := &Database{t: t, volumeSize: volumeSize, volumes: map[*testenv.Postgres]*Volume{}}
	db.options = []testenv.PostgresOption{"max_wal_size=128MB", testenv.NoFsync}
	if volumeSize > 0 {
		db.options[1] = "fsync=on"
	}
	db.Primary = testenv.StartPostgres(t, db.options...)
	db.moveToVolume(db.Primary)
	return db
}

// Kill crashes the primary.
func (db *Database) Kill() { db.Primary.Kill() }

// Stop shuts the primary down.
func (db *Database) Stop() { db.Primary.Stop() }

// Start starts the primary again.
func (db *Database) Start() { db.Primary.Start() }

// AddStandby returns when a new standby has all that the primary has acknowledged.
func (db *Database) AddStandby() {
	db.Standby = db.Primary.SynchronousStandby(db.t, db.options...)
	db.moveToVolume(db.Standby.Postgres)
	// Commits from before the standby did not wait for it. This one does, and they precede it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, db.Primary.URL("postgres"))
	if err == nil {
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, `SELECT pg_logical_emit_message(true, 'torture', '')`)
	}
	if err != nil {
		db.t.Fatalf("wait for the new standby: %v", err)
	}
}

// FailOver kills the primary and puts the standby in its place.
func (db *Database) FailOver() {
	dead := db.Primary
	dead.Kill()
	db.Standby.Promote()
	db.Primary, db.Standby = db.Standby.Postgres, nil
	db.failovers++
	for _, proxy := range db.Proxies {
		proxy.Redirect(db.Primary.Address)
	}
	// A long run would fill the disk with dead primaries.
	if volume := db.volumes[dead]; volume != nil {
		volume.Close()
	}
	if err := os.RemoveAll(dataFolder(dead)); err != nil {
		db.t.Fatalf("delete the old primary: %v", err)
	}
}

func dataFolder(server *testenv.Postgres) string { return filepath.Join(server.Folder(), "data") }

func (db *Database) moveToVolume(server *testenv.Postgres) {
	if db.volumeSize > 0 {
		server.Stop()
		db.volumes[server] = NewVolume(db.t, dataFolder(server), db.volumeSize)
		server.Start()
	}
}

// powerOffDatabase counts only if the volume did lose what was not synced.
func (c *Chaos) powerOffDatabase(ctx context.Context, d dice) *hit {
	db, lost := c.Database, false
	h := outage(db, func() {
		db.Kill()
		lost = db.volumes[db.Primary].LosePower()
	})(ctx, d)
	if !lost {
		return nil
	}
	return h
}

// failOver has the primary show commits that its standby lacks, in each way that
// PostgreSQL has for it, and then loses them. The first failover of a run takes every way.
func (c *Chaos) failOver(ctx context.Context, d dice) *hit {
	db, began := c.Database, time.Now()
	first := db.failovers == 0
	db.Standby.CutOff()
	if first || d.IntN(3) > 0 {
		c.endWaits(ctx, d, CancelledCommits, db.Primary.CancelWaitingCommits)
	}
	if first || d.IntN(3) == 0 {
		c.endWaits(ctx, d, "terminated commits", db.Primary.TerminateWaitingCommits)
	}
	if first || d.IntN(2) == 0 {
		sleep(ctx, d.between(100*time.Millisecond, 400*time.Millisecond))
		db.Kill()
		db.Start()
		c.note(RestartWhileCutOff, hit{"of the primary", time.Now()})
	}
	// Clients retry meanwhile. In a long run this can outlast the hub's own timeouts.
	sleep(ctx, time.Second+d.upTo(2*c.MaxPause))
	db.FailOver()
	db.AddStandby()
	return &hit{"to " + db.Primary.Address, began}
}

// loseStandby lets the standby come back, after which the commits that waited count.
func (c *Chaos) loseStandby(ctx context.Context, d dice) *hit {
	db, began := c.Database, time.Now()
	db.Standby.CutOff()
	if d.IntN(2) == 0 {
		c.endWaits(ctx, d, CancelledCommits, db.Primary.CancelWaitingCommits)
	}
	sleep(ctx, d.upTo(c.MaxPause))
	db.Standby.Reconnect()
	return &hit{db.Standby.Address, began}
}

// endWaits keeps ending the wait of commits for the standby, for a time after it has met the first.
func (c *Chaos) endWaits(ctx context.Context, d dice, name string, end func() int) {
	const pause, patience = 30 * time.Millisecond, 5 * time.Second
	began := time.Now()
	for end() == 0 {
		if !sleep(ctx, pause) || time.Since(began) > patience {
			return
		}
	}
	for until := time.Now().Add(d.between(200*time.Millisecond, time.Second)); time.Now().Before(until) && sleep(ctx, pause); {
		end()
	}
	c.note(name, hit{"on the primary", began})
}
