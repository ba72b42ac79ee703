// Package postgres is the store of a cluster. It keeps messages in MES's
// tables, and all else in tables named waybill_*.
//
// Every write is one pipelined round trip, which PostgreSQL runs as one
// transaction, so no lock waits for an answer from this process. Nothing
// depends on a session, so a pooler in transaction mode may stand in between.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/keylock"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/groupcommit"
)

// Options say where the database is.
type Options struct {
	URL string
	// ReplicaURL is optional.
	ReplicaURL string
	// Schema is made if it is absent. Empty means the URL's currentSchema, or the connection's.
	Schema string
	// MaxConnections bounds each pool. Zero means the URL's pool_max_conns, or 16.
	MaxConnections int
	Log            *slog.Logger
}

func (o Options) logger() *slog.Logger {
	if o.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return o.Log
}

// Store implements [store.Store].
type Store struct {
	primary  *database
	replica  *replica // nil without one
	messages *writeQueue[*messageWrite]
	ledger   *writeQueue[ledgerWrite]
	glances  *groupcommit.Queue[*glance]
	lookups  *groupcommit.Queue[*entryLookup]
	// pollers lets each partner's polls take one connection at a time.
	pollers keylock.Locks[exchange.PartnerID]
}

var _ store.Store = (*Store)(nil)

// Open connects and applies pending migrations. With none pending it needs no
// right to change the schema. The replica need not be up.
func Open(ctx context.Context, options Options) (*Store, error) {
	primary, err := openPrimary(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &Store{primary: primary}
	if _, err = migrate(store.AllowUnconfirmed(ctx), primary, options.logger()); err == nil {
		err = primary.watchStandbys(ctx)
	}
	if err == nil {
		err = primary.logRisks(ctx, options.logger())
	}
	if err == nil && options.ReplicaURL != "" {
		s.replica, err = openReplica(ctx, options, primary)
	}
	if err != nil {
		primary.pool.Close()
		return nil, err
	}
	s.messages = newWriteQueue(messageQueueLimits, s.commitMessages, (*messageWrite).subject)
	s.ledger = newWriteQueue(ledgerQueueLimits, s.commitLedger, ledgerWrite.subject)
	s.glances = newReadQueue(primary, callTimeout, glanceAll)
	s.lookups = newReadQueue(primary, callTimeout, lookUpEntries)
	return s, nil
}

// Close implements [store.Store].
func (s *Store) Close() error {
	s.messages.Close()
	s.ledger.Close()
	s.glances.Close()
	s.lookups.Close()
	s.primary.pool.Close()
	if s.replica != nil {
		s.replica.glances.Close()
		s.replica.pool.Close()
	}
	return nil
}

// HasMESTables reports whether the schema holds message tables that Migrate did
// not make. It changes nothing.
func HasMESTables(ctx context.Context, options Options) (bool, error) {
	db, err := openPrimary(ctx, options)
	if err != nil {
		return false, err
	}
	defer db.pool.Close()
	if migrated, err := db.hasTable(ctx, "waybill_origin"); err != nil {
		return false, err
	} else if !migrated {
		return db.hasTable(ctx, outbound.name)
	}
	var ours bool
	err = db.read(ctx, query(`SELECT made_message_tables FROM {schema}.waybill_origin`).into(&ours))
	return err == nil && !ours, err
}

// openPrimary connects, and settles which schema is meant.
func openPrimary(ctx context.Context, options Options) (*database, error) {
	db, err := newDatabase(ctx, "PostgreSQL", options.URL, options)
	if err != nil {
		return nil, err
	}
	var f serverFacts
	err = db.read(ctx, query(`SELECT coalesce(nullif($1::text, ''), current_schema(), ''),
		current_setting('transaction_isolation'), current_setting('server_encoding'),
		current_setting('server_version_num')::integer / 10000, pg_is_in_recovery()`, cmp.Or(options.Schema, string(db.schema)),
	).into(&f.schema, &f.isolation, &f.encoding, &f.version, &f.standby))
	if err == nil {
		err = f.check()
	}
	if err == nil {
		db.schema = schemaName(f.schema)
		err = db.watchStandbys(ctx)
	}
	if err != nil {
		db.pool.Close()
		return nil, err
	}
	return db, nil
}

// serverFacts is what the store must know of the primary before it starts.
type serverFacts struct {
	schema, isolation, encoding string
	version                     int
	standby                     bool
}

func (f serverFacts) check() error {
	const maxIdentifier, oldestVersion = 63, 14
	switch {
	case f.version < oldestVersion:
		return fmt.Errorf("PostgreSQL %d is too old: Waybill needs %d or later", f.version, oldestVersion)
	case f.standby:
		return errors.New("database.url leads to a PostgreSQL standby, which takes no writes: name the primary")
	case f.encoding != "UTF8" && f.encoding != "SQL_ASCII":
		// An outcome whose reason it cannot hold would never be recorded.
		return fmt.Errorf("the database has the encoding %s, which cannot hold all text: use one made with ENCODING 'UTF8'", f.encoding)
	case f.schema == "":
		return errors.New("PostgreSQL's search_path names no schema that this user may use: set database.schema")
	case len(f.schema) > maxIdentifier || strings.ContainsAny(f.schema, `'"\.`):
		// goose puts the name into string literals as it is.
		return fmt.Errorf("the schema %q cannot be used: choose a name of up to %d bytes without quotes, dots or backslashes",
			f.schema, maxIdentifier)
	case f.isolation != "read committed":
		// A statement that follows a lock must see what the last holder committed.
		return fmt.Errorf("PostgreSQL starts transactions as %q: run ALTER ROLE … SET default_transaction_isolation = 'read committed' for this user",
			f.isolation)
	}
	return nil
}
