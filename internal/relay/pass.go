package relay

import (
	"context"
	"time"
)

// Pass makes a read that the ledger does not record. It shares the target's slots.
func (l *Ledger) Pass(ctx context.Context, s Submission) (Answer, error) {
	t, err := l.target(s.Target)
	if err != nil {
		return Answer{}, err
	}
	granted, err := l.takeSlot(ctx, t, forRead)
	if err != nil {
		return Answer{}, err
	}
	defer granted.release()
	granted.beginCall()
	by := time.Now().Add(t.Window.Timeout)
	return t.Backend.Pass(ctx, Call{Caller: s.Caller, Request: s.Request, WriteBy: by, AnswerBy: by})
}
