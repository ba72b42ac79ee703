package admin

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	// maxJobs bounds the jobs that one node runs at once, and jobWidth the rows
	// that one job works on at once.
	maxJobs  = 32
	jobWidth = 16

	// A job reports every reportEvery. If that fails for stopAfter it starts no
	// further row, so that it has stopped when others call it interrupted.
	reportEvery      = time.Second
	stopAfter        = 15 * time.Second
	interruptedAfter = 30 * time.Second
	// keepResultsFor is how long a job that has ended tries to store its results.
	keepResultsFor = 10 * time.Minute
)

// A row's result is stored with an HTTP status. These mark a fault of the hub,
// and a row that was not started.
const (
	statusFault       = 500
	statusUnavailable = 503
)

// runningJobs counts this node's jobs. Its zero value is ready for use.
type runningJobs struct {
	mu       sync.Mutex
	count    int
	stopping atomic.Bool
	all      sync.WaitGroup
	// life ends when the rows under way are broken off.
	life     context.Context
	breakOff context.CancelFunc
}

func (r *runningJobs) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopping.Load() || r.count == maxJobs {
		return false
	}
	if r.life == nil {
		r.life, r.breakOff = context.WithCancel(context.Background())
	}
	r.count++
	r.all.Add(1)
	return true
}

func (r *runningJobs) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count--
	r.all.Done()
}

// StopJobs makes this node's jobs start no further row, and breaks off those under
// way once ctx has ended and the Ledger has closed. wait returns when they are reported.
func (s *Service) StopJobs(ctx context.Context) (wait func()) {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	s.jobs.stopping.Store(true)
	if s.jobs.life != nil {
		context.AfterFunc(ctx, s.jobs.breakOff)
	}
	return s.jobs.all.Wait
}

// startJob returns a channel that closes at the job's end, or nil if its id is taken.
func startJob(ctx context.Context, v invocation, request *JobRequest) (<-chan struct{}, error) {
	if !v.jobs.enter() {
		// A repeat starts nothing, so a busy node can answer it.
		if _, err := v.Store.JobGet(ctx, request.ID); err == nil {
			return nil, nil
		}
		return nil, ErrJobsBusy
	}
	if inserted, err := v.Store.JobInsert(ctx, request.ID, v.intent.Actor, request.Request, job.Retention); !inserted {
		v.jobs.leave()
		return nil, err
	}
	v.answer = request.Answer
	run := newJobRun(v, string(request.ID), func(ctx context.Context, results []job.Result, ended bool) error {
		return v.Store.JobReport(ctx, request.ID, results, ended)
	})
	each := RowActionNamed(request.Action)
	for _, row := range request.Rows {
		run.add(each.On.logged(row.Subject), func(ctx context.Context) (job.Result, error) {
			onRow := v
			onRow.Row = row
			return each.applyTo(ctx, onRow)
		})
	}
	return run.start(ctx), nil
}

// jobRun is a job, or an approved action, on the node that runs it.
type jobRun struct {
	invocation
	id     string
	rows   []rowWork
	report reportFunc
	// reportedAt is when the latest report began that the database has taken.
	reportedAt atomic.Pointer[time.Time]
	// note is the next report's, if it is set.
	note atomic.Pointer[job.Result]
}

// reportFunc stores results, and tells other nodes that the run is alive.
type reportFunc func(ctx context.Context, results []job.Result, ended bool) error

// rowWork is the work on one row, whose subject is as a log may show it.
type rowWork struct {
	subject string
	do      func(context.Context) (job.Result, error)
}

func newJobRun(v invocation, id string, report reportFunc) *jobRun {
	run := &jobRun{invocation: v, id: id, report: report}
	run.reportedAt.Store(new(time.Now()))
	return run
}

func (r *jobRun) add(subject string, do func(context.Context) (job.Result, error)) {
	r.rows = append(r.rows, rowWork{subject, do})
}

// progressNotes returns the function by which the run's only row tells how far it has come.
// Each note is stored, so they come ever more seldom: some two hundred in a day.
func (r *jobRun) progressNotes() func(words string) {
	began, notes := time.Now(), 0
	var due time.Duration
	return func(words string) {
		if spent := time.Since(began); spent >= due {
			notes, due = notes+1, spent+spent/20
			r.note.Store(&job.Result{Row: notes, Effect: job.UnderWay, Detail: words})
		}
	}
}

// unfinishedError reports work of which only a part was done, in words for its operator.
type unfinishedError struct{ words string }

func (e *unfinishedError) Error() string { return e.words }

// start takes over the caller's place among the running jobs. Its channel closes at the end.
func (r *jobRun) start(ctx context.Context) <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer r.jobs.leave()
		defer close(ended)
		r.carryOut(ctx)
	}()
	return ended
}

// carryOut works on the rows, and stores the results that have gathered once a second.
// It also reports when there are none, which tells other nodes that the job is alive.
// The reports outlast the work, so that rows which a shutdown breaks off are still told.
func (r *jobRun) carryOut(ctx context.Context) {
	working, breakOff := context.WithCancel(ctx)
	defer breakOff()
	defer context.AfterFunc(r.jobs.life, breakOff)()
	// There is room for every result, so that a slow report holds no row up.
	results, worked := make(chan *job.Result, len(r.rows)), make(chan error)
	go func() {
		worked <- chore.Each(r.rows, jobWidth, func(i int, row rowWork) error {
			result := r.resultOf(working, row)
			result.Row = i
			results <- &result
			return nil
		})
	}()
	tick := time.NewTicker(reportEvery)
	defer tick.Stop()
	var unreported []job.Result
	for ended := false; ; {
		select {
		case <-worked:
			ended = true
		case <-tick.C:
		}
		for range len(results) {
			unreported = append(unreported, *<-results)
		}
		if note := r.note.Swap(nil); note != nil {
			unreported = append(unreported, *note)
		}
		began := time.Now()
		err := r.report(ctx, unreported, ended)
		if err != nil {
			r.Ledger.Log.Warn("the results of a job could not be stored", "job", r.id, "error", err)
		} else {
			unreported = nil
			r.reportedAt.Store(&began)
		}
		if ended && (err == nil || r.mustStopAfter(keepResultsFor)) {
			return
		}
	}
}

func (r *jobRun) mustStopAfter(silence time.Duration) bool {
	return r.jobs.stopping.Load() || time.Since(*r.reportedAt.Load()) > silence
}

// resultOf works on one row. A refusal leaves the row out. After a fault of the
// hub nobody knows whether the row was changed, so it counts as broken.
func (r *jobRun) resultOf(ctx context.Context, row rowWork) job.Result {
	if r.mustStopAfter(stopAfter) {
		return job.Result{Effect: job.LeftOut, Status: statusUnavailable, Detail: "the node was shutting down or had lost its database, so it did not start on this"}
	}
	if err := r.Allows(ctx, r.action); err != nil {
		status, detail := r.explain(err)
		return job.Result{Effect: job.LeftOut, Status: status, Detail: detail}
	}
	result, err := row.do(ctx)
	if err == nil {
		result.Effect = job.Applied
		return result
	}
	if unfinished, partly := errors.AsType[*unfinishedError](err); partly {
		return job.Result{Effect: job.Broken, Status: statusUnavailable, Detail: unfinished.words}
	}
	result = job.Result{Effect: job.LeftOut}
	result.Status, result.Detail = r.explain(err)
	if _, unchanged := errors.AsType[*exchange.NoVerdictError](err); result.Status >= statusFault && !unchanged {
		result.Effect = job.Broken
		r.Ledger.Log.Error("a job failed on a row", "job", r.id, "action", r.action.Name, "subject", row.subject, "error", err)
	}
	return result
}
