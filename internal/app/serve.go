package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/admin/guidrule"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/scan/guardduty"
	"github.com/waybill/waybill/internal/lib/buildinfo"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/lib/ratelog"
	"github.com/waybill/waybill/internal/server/api"
	"github.com/waybill/waybill/internal/server/sftp"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/telemetry"
)

// Serve is [Node.Serve] for a node that is never reloaded.
func Serve(ctx context.Context, cfg config.Config, log *slog.Logger, listening func(url string)) error {
	n := NewNode(cfg, io.Discard)
	n.log = log
	return n.Serve(ctx, listening)
}

// Serve runs the node until ctx ends, and then drains it. It calls listening, if
// that is set, with the hub's URL once requests are taken.
func (n *Node) Serve(ctx context.Context, listening func(url string)) (err error) {
	endStart := sync.OnceFunc(func() { close(n.started) })
	defer endStart()
	cfg, unbounded := n.first, n.log
	log, flushLog := ratelog.New(unbounded, logLimit)
	defer flushLog()
	refusals, flushRefusals := ratelog.New(unbounded, refusalLimit)
	defer flushRefusals()
	logWarnings(log, cfg)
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
	uploads, err := parts.openSpool(cfg)
	if err != nil {
		return err
	}
	defer uploads.Close()

	instruments, err := telemetry.New(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer instruments.Close()
	parts.Store = actionLog{parts.Store, log}
	if err := guidrule.Adopt(ctx, parts.Store, newGUIDRules(config.Relay{}, cfg.Relay)); err != nil {
		return err
	}
	for name, backend := range parts.Backends {
		parts.Backends[name] = instruments.Backend(name, backend)
	}
	hub, err := Assemble(ctx, cfg, parts, instruments, log)
	if err != nil {
		return err
	}
	ready := &readiness{cfg: cfg, parts: parts, log: log}
	instruments.Watch(parts.Store, hub.Ledger.Health)
	instruments.WatchNode(telemetry.Node{Ready: ready.Check, Stop: parts.Guard.Stop, Data: cfg.Data, SQLiteLog: Folder(cfg.Data).Database() + "-wal", Certificates: cfg.Certificates()})
	instruments.WatchAccounts(hub.Service)
	instruments.WatchApprovals(hub.Service)
	instruments.WatchEncryption(hub.Service)
	boundGarbage()
	hub.Chores = append(hub.Chores, watchRoom(cfg, hub.Exchange), untilStopped("fetch issuers' keys", verifier.Run))
	if cfg.Scan.SQS != nil {
		queue := SQSOptions(cfg, log)
		queue.Dropped = instruments.Dropped
		verdicts, err := guardduty.New(ctx, queue, hub.Exchange.Apply)
		if err != nil {
			return fmt.Errorf("scan.sqs: %w", err)
		}
		hub.Chores = append(hub.Chores, parts.Guard.While(identity.ChangeMessages, untilStopped("read verdicts", verdicts.Run))...)
	}
	mailboxes := hub.newMailboxes(cfg, parts, uploads)
	signIn := hub.newSignIn(cfg, verifier)
	handler := api.New(api.Options{
		Config: cfg, Mailboxes: mailboxes, Hub: hub.Service, SignIn: signIn,
		Ready: ready.Check, Telemetry: instruments, Metrics: instruments.Handler(), Log: log, RefusalLog: refusals, RequestLog: unbounded,
	})
	handler.Console = newConsole(cfg, hub, verifier, handler, log)
	handler.Portal = newPortal(handler, parts.Store)

	certificate, err := newServerCertificate(cfg.TLS)
	if err != nil {
		return err
	}
	addresses, err := listen(cfg, certificate.tlsConfig(), handler, mailboxes.Drain)
	if err != nil {
		return err
	}
	main := addresses[0]
	facts := []any{"url", main.url, "version", buildinfo.Version(), "scanning", cfg.Scan.Enabled}
	if len(addresses) > 1 {
		facts = append(facts, "adminUrl", addresses[1].url)
	}
	if cfg.SFTP != nil {
		door := sftp.Options{SignIn: signIn, Mailboxes: mailboxes, Telemetry: instruments.SFTP(), Log: log, RefusalLog: refusals, RequestLog: unbounded}
		files, keys, err := listenSFTP(cfg, door)
		if err != nil {
			return errors.Join(err, closeListeners(addresses))
		}
		addresses = append(addresses, files)
		facts = append(facts, "sftp", files.listener.Addr().String(), "hostKey", keys.String())
	}
	log.Info("listening", facts...)
	if listening != nil {
		listening(main.url)
	}
	started := func(crew *chore.Crew) {
		n.setRunning(&running{cfg: cfg, hub: hub, parts: parts, crew: crew, certificate: certificate, provider: verifier.Provider(), instruments: instruments})
		endStart()
	}
	defer n.setRunning(nil) // before the parts close
	return hub.run(ctx, addresses, lifecycle{started, handler.Leave, &n.times}, log)
}

// untilStopped makes a chore of work that paces itself.
func untilStopped(name string, run func(context.Context) error) chore.Chore {
	return chore.Chore{Name: name, Every: time.Hour, Do: run}
}
