package admin

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/backoff"
)

const (
	// MaxJobRows bounds one job.
	MaxJobRows = 10_000
	// answerWithin is how long RunJob waits for the end, so that it answers
	// before a proxy gives up on it.
	answerWithin = 10 * time.Second
)

// RunJob starts a job, unless this or another node has started it already, and
// returns it when it has ended or after a few seconds. The job goes on if the
// caller leaves, as a browser does on the second click of a double click.
var RunJob = defineWaiting(Action{Name: "job", Path: "/jobs", NeedsReason: true}, (*JobRequest).check, runJob, jobWords, pinJob)

// JobRequest asks for one action on chosen rows.
type JobRequest struct {
	// ID makes a repeat harmless: the same request under the same id runs once.
	ID job.ID `json:"id"`
	job.Request
}

func (r *JobRequest) reason() string { return r.Reason }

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

// Job is a request with its results so far.
type Job struct {
	JobRequest
	Actor     string       `json:"actor"`
	StartedAt time.Time    `json:"startedAt"`
	State     JobState     `json:"state"`
	Results   []job.Result `json:"results"`
}

// Explain returns the HTTP status and the words with which an error is shown to an operator.
type Explain func(error) (status int, detail string)

var jobID = regexp.MustCompile(`^[A-Za-z0-9_-]{8,64}$`)

func (r *JobRequest) check(badReason error) (*JobRequest, error) {
	action := RowActionNamed(r.Action)
	switch {
	case !jobID.MatchString(string(r.ID)):
		return nil, invalid("id must be 8 to 64 letters, digits, hyphens or underscores, such as a UUID")
	case r.Sealed != nil:
		return nil, invalid("a job has no member sealed")
	case action.Name == "":
		return nil, invalid("action must be one of %v", slices.Sorted(slices.Values(mapped(RowActions, func(a *RowAction) job.Action { return a.Name }))))
	case badReason != nil:
		return nil, badReason
	case len(r.Rows) == 0 || len(r.Rows) > MaxJobRows:
		return nil, invalid("a job has 1 to %d rows, not %d", MaxJobRows, len(r.Rows))
	case (r.Answer != nil) != action.NeedsAnswer:
		return nil, invalid("the action %s needs an answer, and no other takes one", settleDone)
	}
	// The answer is the same for every row, so a mistake in it fails the whole job.
	if _, err := findingOf(job.Row{Subject: "any"}, r.Answer).parse(); err != nil {
		return nil, invalid("%v", err)
	}
	named := map[job.Row]bool{}
	for i, row := range r.Rows {
		if err := cmp.Or(checkText("subject", row.Subject), action.checkMembers(row)); err != nil {
			return nil, invalid("rows[%d]: %v", i, err)
		}
		key := job.Row{Subject: strings.TrimSpace(row.Subject), Direction: row.Direction, Cursor: row.Cursor}
		if named[key] {
			return nil, invalid("rows[%d] is named twice", i)
		}
		named[key] = true
	}
	return r, nil
}

// runJob waits for a job of its own by a channel, and for one that was started
// before, perhaps on another node, by reading its record again and again.
func runJob(ctx context.Context, v invocation, request *JobRequest) (Job, error) {
	ended, err := startJob(context.WithoutCancel(ctx), v, request)
	if err != nil {
		return Job{}, err
	}
	giveUpAt := time.Now().Add(answerWithin)
	if ended != nil {
		select {
		case <-ended:
		case <-ctx.Done():
		case <-time.After(answerWithin):
		}
	}
	for reads := 1; ; reads++ {
		j, err := v.Job(ctx, request.ID)
		switch {
		case err != nil:
			return Job{}, err
		case ended == nil && (j.Actor != v.intent.Actor || !reflect.DeepEqual(j.JobRequest, *request)):
			return Job{}, refused("another job has this id: choose a new one")
		case j.State != JobRunning || time.Now().After(giveUpAt):
			return j, nil
		case !backoff.Sleep(ctx, backoff.Delay(reads, 20*time.Millisecond, time.Second)):
			return Job{}, ctx.Err()
		}
	}
}

func jobWords(ctx context.Context, v invocation, request *JobRequest) ([]config.ApprovalWord, error) {
	return v.wordsOnRows(ctx, RowActionNamed(request.Action), request.Rows)
}

// pinJob leaves the job's id out: an approval runs once by itself.
func pinJob(ctx context.Context, v invocation, request *JobRequest) (draft, error) {
	var answer *Answer
	if given := request.Answer; given != nil {
		answer = &Answer{given.Status, given.Code, given.ContentType, ContentOf([]byte(given.Body))}
	}
	return v.pinNamed(ctx, RowActionNamed(request.Action), request.Rows, answer)
}

// ErrJobsBusy reports that this node starts no further job at present.
var ErrJobsBusy = errors.New("this node runs as many actions as it can, or is shutting down; nothing was changed, so try again")

// Job returns a job from any node, or job.ErrNotFound. An auditor gets its answer without the body.
func (r *Reader) Job(ctx context.Context, id job.ID) (Job, error) {
	if !jobID.MatchString(string(id)) {
		return Job{}, job.ErrNotFound
	}
	record, err := r.Store.JobGet(ctx, id)
	j := Job{JobRequest{id, record.Request}, record.Actor, record.StartedAt, jobState(record.Ended, record.Idle), append([]job.Result{}, record.Results...)}
	if answer := j.Answer; answer != nil && !r.CanAct() {
		j.Answer = &job.Answer{Status: answer.Status, Code: answer.Code, ContentType: answer.ContentType}
	}
	return j, err
}

func jobState(ended bool, idle time.Duration) JobState {
	switch {
	case ended:
		return JobEnded
	case idle > interruptedAfter:
		return JobInterrupted
	}
	return JobRunning
}
