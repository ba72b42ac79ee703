package ratelog

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// output is also written by the timer that counts what was left out.
type output struct {
	sync.Mutex
	text strings.Builder
}

func (o *output) Write(line []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	return o.text.Write(line)
}

func limited(limit Limit) (log *slog.Logger, flush func(), out *output) {
	out = &output{}
	log, flush = New(slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelDebug})), limit)
	return log, flush, out
}

func wantLines(t *testing.T, out *output, want map[string]int) {
	t.Helper()
	out.Lock()
	defer out.Unlock()
	for text, count := range want {
		if got := strings.Count(out.text.String(), text); got != count {
			t.Errorf("%d lines hold %s, want %d", got, text, count)
		}
	}
}

func TestAFloodIsCountedAndHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _, out := limited(Limit{Burst: 10, PerSecond: 1, By: "code"})
		for range 100 {
			log.With("node", 1).Warn("refused", "code", "common")
			log.Debug("detail")
		}
		log.Warn("refused", "code", "rare")
		log.Info("paused")
		wantLines(t, out, map[string]int{"code=common": 10, "code=rare": 1, "msg=paused": 1, "msg=detail": 100, "left out": 0})

		time.Sleep(countEvery)
		synctest.Wait()
		wantLines(t, out, map[string]int{`level=WARN msg="lines were left out" like=refused count=90 code=common`: 1})
		for range 100 {
			log.Warn("refused", "code", "common", "round", 2)
		}
		wantLines(t, out, map[string]int{"round=2": int(countEvery / time.Second)})
	})
}

func TestKindsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, flush, out := limited(Limit{Burst: 5, PerSecond: 1})
		for i := range maxKinds + 100 {
			log.Info(fmt.Sprint("kind-", i))
		}
		flush()
		flush()
		wantLines(t, out, map[string]int{"msg=kind-": maxKinds + 5, "like=others count=95": 1})
	})
}
