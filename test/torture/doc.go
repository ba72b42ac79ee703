// Package torture runs the built binary under crashes and faults, and has the
// package check judge the promises. It needs Linux.
//
//	make torture DURATION=10m
//	WAYBILL_TEST_TORTURE=10m go test ./test/torture -run Torture/cluster -count 1 -timeout 0 -v
//
// Without WAYBILL_TEST_TORTURE it is a short and gentle run, which still goes on
// until it has met a failover, a rolling change, a power loss, a reload, a refused
// one, a PENDING call, a reversal and each kind of step with a file.
// WAYBILL_TEST_SEED repeats a run's plan of faults and its clients' choices, though
// not their timing. A failed run keeps its history and logs, and says where.
//
// The full disk is RLIMIT_FSIZE on a node: writes to SQLite's files, payloads and
// the spool are cut short or fail, with EFBIG in place of ENOSPC. Creating,
// renaming and syncing files still work, as do writes below the limit, and a
// restart lifts it. The disks of PostgreSQL and MinIO never fill.
//
// PostgreSQL is killed by its immediate shutdown, which leaves it to crash
// recovery, and a trigger slows some of its commits down. It has a synchronous
// standby. At a failover that is cut off first, and the primary is made to show
// commits which the standby lacks. Then the primary dies, the standby is promoted
// and gets a standby of its own.
//
// A rolling change adds a partner to the route, on one node after another, while
// that partner sends.
//
// A reload gives one node other timeouts, addresses, secrets and webhooks by
// SIGHUP. A third of the files are unfit, and must be refused whole. Each call to
// the target "card" names its config and is signed with that one's secret, so the
// bank's book shows which was in force.
//
// That target also answers "later", takes reversals and lets FAILED calls expire.
// Its reversals are begun by the hub and by an operator. No operator settles a
// transaction or pauses a target: the simulation plays those.
//
// Two partners send by SFTP and through a watched folder each, and receive by SFTP
// alone: nothing else downloads their messages before the end, since that would let
// an rm pass. The watchers and "waybill collect" are real processes, which are killed
// and started again at any node. Their folders never fill or lose power.
//
// Power loss needs the right to mount, and is left out with a note otherwise. The
// embedded data folder, or PostgreSQL's, lies on an ext4 image, which is shut down
// without a flush once its user is dead. That loses what was not synced. It tears
// no write, and it hides a missing sync of a folder whenever a later fsync commits
// ext4's journal. MinIO and a cluster's nodes never lose power.
//
// There are no read replicas, clock jumps, Kafka or GuardDuty, and no retention ends.
package torture
