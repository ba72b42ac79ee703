package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/store"
)

// standbyTimeout is how long Check waits for the synchronous standby. It leaves
// a readiness probe time for its other checks.
const standbyTimeout = 1500 * time.Millisecond

// Check implements [store.Store]. It tries the synchronous standby with a commit,
// since pg_stat_replication needs a privilege and lists a silent standby for a minute.
func (s *Store) Check(ctx context.Context) error {
	db := s.primary
	var readOnly, standbys bool
	err := db.read(store.AllowUnconfirmed(ctx),
		query(`SELECT current_setting('transaction_read_only')::boolean, `+commitsWait).into(&readOnly, &standbys))
	switch {
	case err != nil:
		return err
	case readOnly:
		// A new connection may reach the new primary, or have lost a role's setting.
		db.pool.Reset()
		return errors.New("PostgreSQL takes no writes: it is a standby, or default_transaction_read_only is on")
	case !standbys || db.standby == nil:
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, standbyTimeout)
	defer cancel()
	if _, f := db.barrier(ctx, true, nil); f != nil {
		return fmt.Errorf("no synchronous standby confirms PostgreSQL's commits; see pg_stat_replication and synchronous_standby_names: %w", f)
	}
	return nil
}

// CheckReplica reports whether the replica answers and has the tables. It
// returns nil where there is no replica.
func (s *Store) CheckReplica(ctx context.Context) error {
	if s.replica == nil {
		return nil
	}
	return s.replica.read(store.AllowUnconfirmed(ctx), query(`SELECT FROM {schema}.waybill_event_head`))
}

// Durability returns an error that names the settings under which the server
// can lose a commit that it has acknowledged.
func (s *Store) Durability(ctx context.Context) error {
	settings, err := s.primary.durabilitySettings(ctx)
	if err != nil {
		return err
	}
	return settings.check()
}

// durabilitySettings are those of the hub's own sessions, which its role or its
// URL may set otherwise than the server does.
type durabilitySettings struct {
	Fsync, FullPageWrites, StandbysNamed bool
	SynchronousCommit                    string
}

func (db *database) durabilitySettings(ctx context.Context) (durabilitySettings, error) {
	return structOf[durabilitySettings](store.AllowUnconfirmed(ctx), db.read, `
		SELECT current_setting('fsync')::boolean AS fsync, current_setting('full_page_writes')::boolean AS full_page_writes,
			current_setting('synchronous_standby_names') <> '' AS standbys_named, current_setting('synchronous_commit') AS synchronous_commit`)
}

func (d durabilitySettings) check() error {
	var off, faults []string
	if !d.Fsync {
		off = append(off, "fsync")
	}
	if d.SynchronousCommit == "off" {
		off = append(off, "synchronous_commit")
	}
	if len(off) > 0 {
		faults = append(faults, fmt.Sprintf("PostgreSQL runs with %s off, so a crash can lose acknowledged writes: switch that on",
			strings.Join(off, " and ")))
	}
	if d.StandbysNamed && (d.SynchronousCommit == "local" || d.SynchronousCommit == "off") {
		faults = append(faults, fmt.Sprintf("PostgreSQL names synchronous standbys, but with synchronous_commit = %s "+
			"no commit waits for them, so a failover can lose acknowledged writes: set it to on", d.SynchronousCommit))
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// Risk is a setting that may be sound, and what to do if it is not.
type Risk struct{ Detail, Advice string }

func (db *database) logRisks(ctx context.Context, log *slog.Logger) error {
	settings, err := db.durabilitySettings(ctx)
	if err != nil {
		return err
	}
	for _, risk := range append(settings.risks(), db.urlRisks...) {
		log.Warn("a setting of the database is doubtful", "detail", risk.Detail, "advice", risk.Advice)
	}
	return nil
}

func (d durabilitySettings) risks() (risks []Risk) {
	if !d.FullPageWrites {
		risks = append(risks, Risk{
			"PostgreSQL runs with full_page_writes off, so a power cut can leave a page half written",
			"switch it on, unless the storage writes whole pages atomically, as ZFS does",
		})
	}
	if d.StandbysNamed && d.SynchronousCommit == "remote_write" {
		risks = append(risks, Risk{
			"with synchronous_commit = remote_write the standby confirms a commit before it is on its disk, so a power cut on both servers can lose it",
			"set synchronous_commit = on",
		})
	}
	return risks
}

// Inspection is what Inspect found out about a primary that answers.
type Inspection struct {
	MigrationsPending bool
	// Writes, Durability and Replica are the results of Check, Durability and CheckReplica.
	Writes, Durability, Replica error
	// Risks are doubtful settings of the server and the URL.
	Risks []Risk
}

// Inspect looks at the database as Open would, and changes no data.
func Inspect(ctx context.Context, options Options) (found Inspection, err error) {
	ctx = store.AllowUnconfirmed(ctx)
	primary, err := openPrimary(ctx, options)
	if err != nil {
		return found, err
	}
	defer primary.pool.Close()
	if found.MigrationsPending, err = primary.migrationsPending(ctx); err != nil {
		return found, err
	}
	settings, err := primary.durabilitySettings(ctx)
	if err != nil {
		return found, err
	}
	found.Durability, found.Risks = settings.check(), append(settings.risks(), primary.urlRisks...)
	s := &Store{primary: primary}
	found.Writes = s.Check(ctx)
	if options.ReplicaURL == "" {
		return found, nil
	}
	if s.replica, found.Replica = openReplica(ctx, options, primary); found.Replica != nil {
		return found, nil // the replica's fault is part of the result
	}
	defer s.replica.pool.Close()
	defer s.replica.probes.Close()
	if found.MigrationsPending {
		found.Replica = s.replica.read(ctx, query(`SELECT 1`))
	} else {
		found.Replica = s.CheckReplica(ctx)
	}
	return found, nil
}
