package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/api"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/buildinfo"
	"github.com/waybill/waybill/internal/chore"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/console"
	"github.com/waybill/waybill/internal/scan/guardduty"
	"github.com/waybill/waybill/internal/spool"
	"github.com/waybill/waybill/internal/telemetry"
)

const (
	// drainTimeout ends before the 30 seconds after which Kubernetes kills.
	drainTimeout = 25 * time.Second
)

// Serve runs a node until ctx ends, and then drains it. It calls listening, if
// that is set, with the hub's URL once requests are taken.
func Serve(ctx context.Context, cfg config.Config, log *slog.Logger, listening func(url string)) (err error) {
	for _, problem := range cfg.Warnings {
		log.Warn("a setting looks like a mistake", "problem", problem.String())
	}
	if err := Folder(cfg.Data).CheckWhole(); err != nil {
		return err
	}
	verifier, err := auth.NewVerifier(cfg, log)
	if err != nil {
		return err
	}
	parts, err := OpenParts(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, parts.Close()) }()
	uploads, err := spool.New(Folder(cfg.Data).Spool(), cfg.Exchange.SpoolQuota.Bytes())
	if err != nil {
		return err
	}
	defer uploads.Close()

	instruments, err := telemetry.New(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer instruments.Close()
	for name, backend := range parts.Backends {
		parts.Backends[name] = instruments.Backend(name, backend)
	}
	hub, err := Assemble(ctx, cfg, parts, instruments, log)
	if err != nil {
		return err
	}
	instruments.Watch(parts.Store, hub.Ledger.Health)
	hub.Chores = append(hub.Chores, boundGarbage()...)
	hub.Chores = append(hub.Chores, untilStopped("fetch issuers' keys", verifier.Run))
	if cfg.Scan.SQS != nil {
		queue := SQSOptions(cfg, log)
		queue.Dropped = instruments.Dropped
		verdicts, err := guardduty.New(ctx, queue, hub.Exchange.Apply)
		if err != nil {
			return fmt.Errorf("scan.sqs: %w", err)
		}
		hub.Chores = append(hub.Chores, untilStopped("read verdicts", verdicts.Run))
	}
	handler := api.New(api.Options{
		Config: cfg, Hub: hub.Service, Watcher: hub.Watcher, Verifier: verifier, Spool: uploads,
		Ready:     func(ctx context.Context) error { return errors.Join(parts.Store.Check(ctx), parts.Blobs.Check(ctx)) },
		Telemetry: instruments, Metrics: instruments.Handler(), Log: log,
	})
	handler.Console = console.New(console.Options{Hub: hub.Service, Authenticate: handler.Authenticate, BasePath: cfg.BasePath, Log: log})

	listener, url, err := listen(cfg)
	if err != nil {
		return err
	}
	log.Info("listening", "url", url, "version", buildinfo.Version(), "scanning", cfg.Scan.Enabled)
	if listening != nil {
		listening(url)
	}
	return hub.run(ctx, handler.HTTPServer(), listener, log)
}

// untilStopped makes a chore of work that paces itself.
func untilStopped(name string, run func(context.Context) error) chore.Chore {
	return chore.Chore{Name: name, Every: time.Hour, Do: run}
}

// run serves until ctx ends. Then it takes no new work, finishes the requests
// under way and records the calls to backends, all within drainTimeout.
func (h *Hub) run(ctx context.Context, server *http.Server, listener net.Listener, log *slog.Logger) (err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var work sync.WaitGroup
	work.Go(func() { chore.Run(running, log, h.Chores...) })
	work.Go(func() {
		if failure := server.Serve(listener); !errors.Is(failure, http.ErrServerClosed) {
			err = fmt.Errorf("serve: %w", failure)
			stop()
		}
	})
	<-running.Done()

	log.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	var cut error
	if server.Shutdown(draining) != nil {
		log.Warn("requests that outlasted the drain were cut off")
		cut = server.Close()
	}
	// A chore may still be claiming, and what it claims must be sent. So the
	// ledger closes after the chores, unless they outlast the drain.
	defer context.AfterFunc(draining, func() { h.Ledger.Close(draining) })()
	work.Wait()
	h.Ledger.Close(draining)
	log.Info("stopped")
	return cmp.Or(err, cut)
}
