package admin

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

const trafficIntervals = 60

// Traffic is the relay's recent transactions, by when they began and how they stand now.
type Traffic struct {
	StepSeconds float64 `json:"stepSeconds"`
	// Intervals has no gaps, and ends with the present one.
	Intervals []Interval `json:"intervals"`
	// Capped is true if only the newest transactions were counted.
	Capped bool `json:"capped,omitempty"`
}

// Interval counts the transactions that began in one step of time.
type Interval struct {
	Start time.Time `json:"start"`
	// Outcomes divides those that are DONE. Succeeded and Declined do so more
	// roughly: Declined also counts the cancelled, the reversed, and errors that the backend gave.
	Outcomes  Outcomes `json:"outcomes"`
	Succeeded int      `json:"succeeded"`
	Declined  int      `json:"declined"`
	// InProgress is RECEIVED, SENT or PENDING.
	InProgress int `json:"inProgress"`
	Failed     int `json:"failed"`
	Unknown    int `json:"unknown"`
}

// Outcomes counts DONE transactions by their relay.Class.
type Outcomes struct {
	Approved  int `json:"approved"`
	Declined  int `json:"declined"`
	Cancelled int `json:"cancelled"`
	Reversed  int `json:"reversed"`
	Executed  int `json:"executed"`
}

// Traffic divides the last span of time, a minute at least, into 60 intervals.
func (r *Reader) Traffic(ctx context.Context, span time.Duration) (Traffic, error) {
	step := max(span/trafficIntervals, time.Second).Truncate(time.Second)
	rows, err := r.Store.EntriesTraffic(ctx, trafficIntervals*step, step)
	if err != nil {
		return Traffic{}, err
	}
	now := time.Now().Unix()
	last := time.Unix(now-now%int64(step.Seconds()), 0).UTC()
	for _, row := range rows {
		if row.Start.After(last) { // the database's clock is ahead
			last = row.Start.UTC()
		}
	}
	first := last.Add(-(trafficIntervals - 1) * step)
	traffic := Traffic{StepSeconds: step.Seconds(), Intervals: make([]Interval, trafficIntervals)}
	for i := range traffic.Intervals {
		traffic.Intervals[i].Start = first.Add(time.Duration(i) * step)
	}
	counted := 0
	for _, row := range rows {
		counted += row.Count
		if !row.Start.Before(first) {
			traffic.Intervals[row.Start.Sub(first)/step].add(row)
		}
	}
	traffic.Capped = counted >= relay.MaxCounted
	return traffic, nil
}

func (i *Interval) add(row relay.Traffic) {
	switch row.Class {
	case relay.ClassApproved:
		i.Outcomes.Approved += row.Count
	case relay.ClassDeclined:
		i.Outcomes.Declined += row.Count
	case relay.ClassCancelled:
		i.Outcomes.Cancelled += row.Count
	case relay.ClassReversed:
		i.Outcomes.Reversed += row.Count
	case relay.ClassExecuted:
		i.Outcomes.Executed += row.Count
	}
	switch {
	case row.Declined:
		i.Declined += row.Count
	case row.State == relay.Done:
		i.Succeeded += row.Count
	case row.State == relay.Failed:
		i.Failed += row.Count
	case row.State == relay.Unknown:
		i.Unknown += row.Count
	default:
		i.InProgress += row.Count
	}
}
