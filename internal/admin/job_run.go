package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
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
func (s *Service) startJob(ctx context.Context, actor string, order JobOrder, explain Explain) (<-chan struct{}, error) {
	if !s.jobs.enter() {
		if _, err := s.Store.JobGet(ctx, order.ID); err == nil {
			return nil, nil
		}
		return nil, ErrJobsBusy
	}
	if inserted, err := s.Store.JobInsert(ctx, order.ID, actor, order.Order, job.Retention); !inserted {
		s.jobs.leave()
		return nil, err
	}
	run := &jobRun{Service: s, JobOrder: order, actor: actor, explain: explain, reportedAt: time.Now()}
	ended := make(chan struct{})
	go func() {
		defer s.jobs.leave()
		defer close(ended)
		run.carryOut(ctx)
	}()
	return ended, nil
}

// jobRun is a job on the node that runs it.
type jobRun struct {
	*Service
	JobOrder
	actor   string
	explain Explain

	mu         sync.Mutex
	unreported []job.Result
	reportedAt time.Time
}

func (r *jobRun) carryOut(ctx context.Context) {
	working, breakOff := context.WithCancel(ctx)
	defer breakOff()
	defer context.AfterFunc(r.jobs.life, breakOff)()
	worked := make(chan error)
	go func() {
		worked <- chore.Each(r.Rows, jobWidth, func(i int, row job.Row) error {
			result := r.resultOf(working, row)
			result.Row = i
			r.mu.Lock()
			defer r.mu.Unlock()
			r.unreported = append(r.unreported, result)
			return nil
		})
	}()
	tick := time.NewTicker(reportEvery)
	defer tick.Stop()
	for ended := false; ; {
		select {
		case <-worked:
			ended = true
		case <-tick.C:
		}
		err := r.report(ctx, ended)
		if err != nil {
			r.Ledger.Log.Warn("the results of a job could not be stored", "job", r.ID, "error", err)
		}
		if ended && (err == nil || r.mustStopAfter(keepResultsFor)) {
			return
		}
	}
}

func (r *jobRun) report(ctx context.Context, ended bool) error {
	r.mu.Lock()
	results := slices.Clone(r.unreported)
	r.mu.Unlock()
	began := time.Now()
	if err := r.Store.JobReport(ctx, r.ID, results, ended); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unreported, r.reportedAt = r.unreported[len(results):], began
	return nil
}

func (r *jobRun) mustStopAfter(silence time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.jobs.stopping.Load() || time.Since(r.reportedAt) > silence
}

func (r *jobRun) resultOf(ctx context.Context, row job.Row) job.Result {
	if r.mustStopAfter(stopAfter) {
		return job.Result{Effect: job.LeftOut, Status: http.StatusServiceUnavailable, Detail: "the node was shutting down or had lost its database, so it did not start on this"}
	}
	if err := r.allows(ctx, r.Action); err != nil {
		status, detail := r.explain(err)
		return job.Result{Effect: job.LeftOut, Status: status, Detail: detail}
	}
	result, err := jobActions[r.Action].apply(ctx, r, row)
	if err == nil {
		result.Effect = job.Applied
		return result
	}
	result = job.Result{Effect: job.LeftOut}
	result.Status, result.Detail = r.explain(err)
	if _, unchanged := errors.AsType[*exchange.NoVerdictError](err); result.Status >= http.StatusInternalServerError && !unchanged {
		result.Effect = job.Broken
		r.Ledger.Log.Error("a job failed on a row", "job", r.ID, "action", r.Action, "subject", row.Subject, "error", err)
	}
	return result
}
