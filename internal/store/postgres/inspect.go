package postgres

import (
	"context"

	"github.com/waybill/waybill/internal/store"
)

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
