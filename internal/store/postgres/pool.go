package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections = 16
	connectTimeout     = 5 * time.Second
	pingTimeout        = 2 * time.Second
)

// settings is a statement whose parameter says whether they end with the
// transaction. A plan that is made while a table is empty stays in use as the
// table grows, so the planner is left no choice but the indexes. With an
// incremental sort, which PostgreSQL 12 lacks, it would read all of a partner's rows
// for one page, from MES's index on the partner alone. JIT is off
// because a ruled-out scan makes a plan look costly enough to compile. A role
// that hides warnings would hide that a commit did not wait for its standby.
const settings = `SELECT
	set_config('enable_seqscan', 'off', $1),
	set_config('enable_bitmapscan', 'off', $1),
	CASE WHEN current_setting('enable_incremental_sort', true) IS NOT NULL THEN set_config('enable_incremental_sort', 'off', $1) END,
	set_config('jit', 'off', $1),
	set_config('plan_cache_mode', 'force_generic_plan', $1),
	set_config('client_min_messages', 'notice', $1),
	set_config('lock_timeout', '4s', $1),
	set_config('statement_timeout', '60s', $1)`

// keepAlive lets the server notice within half a minute that a node has
// vanished halfway through sending a batch. No timeout covers that wait, and by
// the system's defaults the batch would keep its locks for two hours.
const keepAlive = `,
	set_config('tcp_keepalives_idle', '15', false),
	set_config('tcp_keepalives_interval', '5', false),
	set_config('tcp_keepalives_count', '3', false),
	set_config('tcp_user_timeout', '30s', false)`

// ownSession marks a connection that has a server process to itself.
const ownSession = "waybill.session"

// schemaName is a schema's name without quotes.
type schemaName string

func (s schemaName) quoted() string { return pgx.Identifier{string(s)}.Sanitize() }

// qualify puts the schema in place of each "{schema}".
func (s schemaName) qualify(sql string) string {
	return strings.ReplaceAll(sql, "{schema}", s.quoted())
}

// database is a pool of connections to one server.
type database struct {
	label  string // names the server in errors
	pool   *pgxpool.Pool
	schema schemaName
	// prepare is false if the URL says how statements are to be sent.
	prepare bool
	// urlRisks are what the URL says to no effect, or to another than it seems.
	urlRisks []Risk
	growth   *growth
	// standby is nil on a replica, and on a schema that is yet to be migrated.
	standby *standbyState
	// mayLead, on a replica, reports whether it may hold what a failover takes back.
	mayLead func() bool
}

// newDatabase does not connect yet.
func newDatabase(ctx context.Context, label, url string, options Options) (*database, error) {
	translated, err := translateJDBC(strings.TrimSpace(url))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", label, err)
	}
	config, err := parseURL(translated.url)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", label, err)
	}
	db := &database{
		label: label, schema: translated.schema, urlRisks: translated.risks,
		prepare: !strings.Contains(url, "default_query_exec_mode"), growth: &growth{log: options.logger(), released: make(chan struct{}, 1)},
	}
	if db.prepare {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if options.MaxConnections > 0 {
		config.MaxConns = int32(min(options.MaxConnections, math.MaxInt32))
	} else if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	config.ConnConfig.RuntimeParams["application_name"] = cmp.Or(config.ConnConfig.RuntimeParams["application_name"], "waybill")
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	config.MaxConnLifetimeJitter = config.MaxConnLifetime / 4
	config.ConnConfig.OnNotice = noteWarning
	config.BeforeConnect = db.beforeConnect
	config.AfterConnect = db.afterConnect
	if db.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, db.failure(err)
	}
	return db, nil
}

// parseURL keeps the driver's message to itself: in a malformed URL the driver
// cannot tell which part is the password.
func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the URL names a file that cannot be read: %w", missing)
	}
	// An "@" in these is the rest of a password that was not escaped.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errors.New("the URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, " +
			"with special characters in the password percent-encoded")
	}
	return config, nil
}

// setUpConnection finds out whether the session is this connection's own. A
// pooler announces a process id that it made up, since it has none to give.
func setUpConnection(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
	var pid int64
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
		return err
	}
	if pid != int64(conn.PgConn().PID()) {
		return nil
	}
	conn.PgConn().CustomData()[ownSession] = true
	_, err := conn.Exec(ctx, settings+keepAlive, pgx.QueryExecModeExec, false)
	return err
}

func (db *database) hasTable(ctx context.Context, name string) (bool, error) {
	return valueOf[bool](ctx, db.read, `
		SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = $1::text AND tablename = $2::text)`,
		string(db.schema), name)
}
