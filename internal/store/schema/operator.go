package schema

import (
	"time"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/identity"
)

// Audit is an entry of the audit trail.
var Audit = column.List[audit.Entry]{
	column.Int("seq", func(e *audit.Entry) *int64 { return &e.Seq }).Managed(),
	column.Time("at", func(e *audit.Entry) *time.Time { return &e.At }).InPostgres("created_at").Managed(),
	column.Prose("actor", func(e *audit.Entry) *string { return &e.Actor }),
	column.Prose("action", func(e *audit.Entry) *audit.Action { return &e.Action }),
	column.Prose("subject", func(e *audit.Entry) *string { return &e.Subject }),
	column.Prose("reason", func(e *audit.Entry) *string { return &e.Reason }),
	column.Prose("detail", func(e *audit.Entry) *string { return &e.Detail }),
}

// Pause is a target that is sent nothing.
var Pause = column.List[control.Pause]{
	column.Name("target", func(p *control.Pause) *string { return &p.Target }),
	column.Time("since", func(p *control.Pause) *time.Time { return &p.Since }).Managed(),
	column.Prose("actor", func(p *control.Pause) *string { return &p.Actor }),
	column.Prose("reason", func(p *control.Pause) *string { return &p.Reason }),
	column.Bool("after_restore", func(p *control.Pause) *bool { return &p.AfterRestore }),
}

// PauseOf returns the pause that an audit entry asks for.
func PauseOf(entry audit.Entry) *control.Pause {
	return &control.Pause{Target: entry.Subject, Actor: entry.Actor, Reason: entry.Reason, AfterRestore: entry.Detail == control.RestorePause}
}

// Revocation voids a principal's tokens.
var Revocation = column.List[control.Revocation]{
	column.Name("kind", func(r *control.Revocation) *auth.Kind { return &r.Kind }),
	column.Name("name", func(r *control.Revocation) *string { return &r.Name }),
	column.Time("at", func(r *control.Revocation) *time.Time { return &r.At }).InPostgres("revoked_at"),
}

// Job is an operator's action on chosen rows, without its id and its results.
var Job = column.List[job.Record]{
	column.Prose("actor", func(j *job.Record) *string { return &j.Actor }),
	column.Time("started_at", func(j *job.Record) *time.Time { return &j.StartedAt }).Managed(),
	column.Age("reported_at", func(j *job.Record) *time.Duration { return &j.Idle }),
	column.Bool("ended", func(j *job.Record) *bool { return &j.Ended }).Managed(),
	column.JSON("body", func(j *job.Record) *job.Request { return &j.Request }),
}

// JobResult is what became of one row of a job.
var JobResult = column.List[job.Result]{
	column.Int("number", func(r *job.Result) *int { return &r.Row }),
	column.JSON("body", func(r *job.Result) *job.Result { return r }),
}

// JobsPurged is how many old jobs a new one deletes. More than one clears a backlog.
const JobsPurged = 2

// Identity is the one row that says which store the database holds, and one node's counter.
var Identity = column.List[identity.State]{
	column.Name("id", func(s *identity.State) *identity.ID { return &s.ID }),
	column.Name("phase", func(s *identity.State) *identity.Phase { return &s.Phase }),
	column.Name("move", func(s *identity.State) *string { return &s.Move }),
	column.Name("former", func(s *identity.State) *identity.ID { return &s.Former }),
	column.Bool("began_empty", func(s *identity.State) *bool { return &s.BeganEmpty }),
	column.Int("epoch", func(s *identity.State) *int64 { return &s.Epoch }),
	column.Prose("behind", func(s *identity.State) *string { return &s.Behind }),
	column.Int("last_seen", func(s *identity.State) *identity.Progress { return &s.LastSeen }),
	column.Int("counter", func(s *identity.State) *identity.Progress { return &s.Progress }).Derived(),
	column.Clock(func(s *identity.State) *time.Time { return &s.Now }),
}

// GUIDRule is the guid_from that a target's GUIDs were built by.
var GUIDRule = column.List[guidrule.Record]{
	column.Name("target", func(r *guidrule.Record) *relay.TargetName { return &r.Target }),
	column.Name("rule", func(r *guidrule.Record) *guidrule.Rule { return &r.Rule }),
}
