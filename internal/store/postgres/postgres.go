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

func (o Options) logger() *slog.Logger { return cmp.Or(o.Log, slog.New(slog.DiscardHandler)) }

// Store implements [store.Store].
type Store struct {
	primary  *database
	replica  *replica // nil without one
	messages *writeQueue[*messageWrite]
	ledger   *writeQueue[ledgerWrite]
	probes   *groupcommit.Queue[*probe]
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
	s.messages = newWriteQueue(messageQueueLimits, s.commitMessages, (*messageWrite).rowKey)
	s.ledger = newWriteQueue(ledgerQueueLimits, s.commitLedger, ledgerWrite.rowKey)
	s.probes = newReadQueue(primary, callTimeout, probeAll)
	s.lookups = newReadQueue(primary, callTimeout, lookUpEntries)
	return s, nil
}

// Close implements [store.Store].
func (s *Store) Close() error {
	s.messages.Close()
	s.ledger.Close()
	s.probes.Close()
	s.lookups.Close()
	s.primary.pool.Close()
	if s.replica != nil {
		s.replica.probes.Close()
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
	ours, err := valueOf[bool](ctx, db.read, `SELECT made_message_tables FROM {schema}.waybill_origin`)
	return err == nil && !ours, err
}

// openPrimary connects, and finds out which schema is meant.
func openPrimary(ctx context.Context, options Options) (*database, error) {
	db, err := newDatabase(ctx, "PostgreSQL", options.URL, options)
	if err != nil {
		return nil, err
	}
	f, err := structOf[serverFacts](ctx, db.read, `SELECT coalesce(nullif($1::text, ''), current_schema(), '') AS schema,
		current_setting('transaction_isolation') AS isolation, current_setting('server_encoding') AS encoding,
		current_setting('server_version_num')::integer / 10000 AS version, pg_is_in_recovery() AS standby`, cmp.Or(options.Schema, string(db.schema)))
	if err == nil {
		err = f.check()
	}
	if err == nil {
		db.schema = schemaName(f.Schema)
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
	Schema, Isolation, Encoding string
	Version                     int
	Standby                     bool
}

func (f serverFacts) check() error {
	const maxIdentifier, oldestVersion = 63, 14
	switch {
	case f.Version < oldestVersion:
		return fmt.Errorf("PostgreSQL %d is too old: Waybill needs %d or later", f.Version, oldestVersion)
	case f.Standby:
		return errors.New("database.url leads to a PostgreSQL standby, which takes no writes: name the primary")
	case f.Encoding != "UTF8" && f.Encoding != "SQL_ASCII":
		// An outcome whose reason it cannot hold would never be recorded.
		return fmt.Errorf("the database has the encoding %s, which cannot hold all text: use one made with ENCODING 'UTF8'", f.Encoding)
	case f.Schema == "":
		return errors.New("PostgreSQL's search_path names no schema that this user may use: set database.schema")
	case len(f.Schema) > maxIdentifier || strings.ContainsAny(f.Schema, `'"\.`):
		// goose puts the name into string literals as it is.
		return fmt.Errorf("the schema %q cannot be used: choose a name of up to %d bytes without quotes, dots or backslashes",
			f.Schema, maxIdentifier)
	case f.Isolation != "read committed":
		// A statement that follows a lock must see what was committed under that lock.
		return fmt.Errorf("PostgreSQL starts transactions as %q: run ALTER ROLE … SET default_transaction_isolation = 'read committed' for this user",
			f.Isolation)
	}
	return nil
}
