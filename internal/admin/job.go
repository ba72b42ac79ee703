package admin

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/store/identity"
)

const (
	// MaxJobRows bounds one job.
	MaxJobRows = 10_000
	// jobPatience is how long RunJob waits for the end, so that it answers
	// before a proxy gives up on it.
	jobPatience = 10 * time.Second
)

// JobOrder asks for one action on chosen rows.
type JobOrder struct {
	// ID makes a repeat harmless: the same order under the same id runs once.
	ID job.ID `json:"id"`
	job.Order
}

// JobState says whether more results will come.
type JobState string

// The states of a job.
const (
	JobRunning JobState = "running"
	JobEnded   JobState = "ended"
	// JobInterrupted means that its node has gone silent. No node takes the job
	// up again: after a restore, that could act on rows that have moved on.
	JobInterrupted JobState = "interrupted"
)

// Job is an order with its results so far.
type Job struct {
	JobOrder
	Actor     string       `json:"actor"`
	StartedAt time.Time    `json:"startedAt"`
	State     JobState     `json:"state"`
	Results   []job.Result `json:"results"`
}

// Explain returns the HTTP status and the words with which an error is shown to an operator.
type Explain func(error) (status int, detail string)

var jobID = regexp.MustCompile(`^[A-Za-z0-9_-]{8,64}$`)

func (o *JobOrder) check() error {
	a, known := jobActions[o.Action]
	_, noReason := Why{o.Reason}.decision("")
	switch {
	case !jobID.MatchString(string(o.ID)):
		return invalid("id must be 8 to 64 letters, digits, hyphens or underscores, such as a UUID")
	case !known:
		return invalid("action must be one of %v", JobActions())
	case noReason != nil:
		return noReason
	case len(o.Rows) == 0 || len(o.Rows) > MaxJobRows:
		return invalid("a job has 1 to %d rows, not %d", MaxJobRows, len(o.Rows))
	case (o.Answer != nil) != (o.Action == SettleDone):
		return invalid("the action %s needs an answer, and no other takes one", SettleDone)
	}
	if o.Answer != nil {
		if _, err := findingOf(job.Row{Subject: "any"}, o.Answer).parse(); err != nil {
			return invalid("%v", err)
		}
	}
	named := map[job.Row]bool{}
	for i, row := range o.Rows {
		if err := cmp.Or(checkText("subject", row.Subject), a.on.check(row, o.Action)); err != nil {
			return invalid("rows[%d]: %v", i, err)
		}
		key := job.Row{Subject: strings.TrimSpace(row.Subject), Cursor: row.Cursor}
		if named[key] {
			return invalid("rows[%d] is named twice", i)
		}
		named[key] = true
	}
	return nil
}

// RunJob starts a job, unless this or another node has started it already, and
// returns it when it has ended or after a few seconds. The job goes on if the
// caller leaves, as a browser does on the second click of a double click.
func (s *Service) RunJob(ctx context.Context, actor string, order JobOrder, explain Explain) (Job, error) {
	if err := order.check(); err != nil {
		return Job{}, err
	}
	if err := s.allows(ctx, order.Action); err != nil {
		return Job{}, err
	}
	ended, err := s.startJob(context.WithoutCancel(ctx), actor, order, explain)
	if err != nil {
		return Job{}, err
	}
	giveUpAt := time.Now().Add(jobPatience)
	if ended != nil {
		select {
		case <-ended:
		case <-ctx.Done():
		case <-time.After(jobPatience):
		}
	}
	for looks := 1; ; looks++ {
		j, err := s.Job(ctx, order.ID)
		switch {
		case err != nil:
			return Job{}, err
		case ended == nil && (j.Actor != actor || !reflect.DeepEqual(j.JobOrder, order)):
			return Job{}, refused("another job has this id: choose a new one")
		case j.State != JobRunning || time.Now().After(giveUpAt):
			return j, nil
		case !backoff.Sleep(ctx, backoff.Delay(looks, 20*time.Millisecond, time.Second)):
			return Job{}, ctx.Err()
		}
	}
}

// allows refuses all but a pause while the database is behind: a cancellation,
// say, would then tell a caller "never executed" of a payment that ran.
func (s *Service) allows(ctx context.Context, action job.Action) error {
	if action == Pause {
		return nil
	}
	return s.Control.Guard.Allows(ctx, identity.Act)
}

// ErrJobsBusy reports that this node starts no further job at present.
var ErrJobsBusy = errors.New("this node runs as many actions as it can, or is shutting down; nothing was changed, so try again")

// Job returns a job from any node, or job.ErrNotFound.
func (s *Service) Job(ctx context.Context, id job.ID) (Job, error) {
	if !jobID.MatchString(string(id)) {
		return Job{}, job.ErrNotFound
	}
	record, err := s.Store.JobGet(ctx, id)
	j := Job{JobOrder{id, record.Order}, record.Actor, record.StartedAt, JobRunning, append([]job.Result{}, record.Results...)}
	if record.Ended {
		j.State = JobEnded
	} else if record.Idle > interruptedAfter {
		j.State = JobInterrupted
	}
	return j, err
}
