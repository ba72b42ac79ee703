package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/telemetry"
)

var errNotServing = errors.New("the node is shutting down")

// running is what a reload works on.
type running struct {
	// cfg is the config in force.
	cfg         config.Config
	hub         *Hub
	parts       *Parts
	crew        *chore.Crew
	certificate *serverCertificate // nil for plain HTTP
	provider    *auth.Provider     // nil without console.oidc
	instruments *telemetry.Telemetry
}

// Reload puts in force what load returns, or refuses all of it and says why. The result is
// also logged and counted. It waits for the start and for other reloads. Give it the
// context of Serve: once that has ended it does nothing.
func (n *Node) Reload(ctx context.Context, load func() (config.Config, error)) error {
	select {
	case <-n.started:
	case <-ctx.Done():
		return errNotServing
	}
	n.reloading.Lock()
	defer n.reloading.Unlock()
	r := n.running
	if r == nil || ctx.Err() != nil {
		return errNotServing
	}
	next, err := r.prepare(ctx, load)
	if err == nil && !n.times.follow(next.cfg) {
		next.opened.close()
		err = errNotServing
	}
	if err != nil {
		r.instruments.ReloadRefused()
		n.logAlways(slog.LevelError, "config reload refused", "error", err.Error(), "kept", "the settings from before")
		return err
	}

	n.level.Set(levelOf(next.cfg.Log))
	logWarnings(n.log, next.cfg)
	warnOfResends(n.log, r.cfg.Relay, next.cfg.Relay)
	changes := r.describe(next)
	r.apply(ctx, next)
	r.instruments.ReloadApplied(next.cfg)
	n.logAlways(slog.LevelInfo, "config reloaded", changes...)
	return nil
}

// logAlways ignores log.level: who sends a signal has no other answer.
func (n *Node) logAlways(level slog.Level, message string, attributes ...any) {
	record := slog.NewRecord(time.Now(), level, message, 0)
	record.Add(attributes...)
	_ = n.log.Handler().Handle(context.Background(), record) // as a Logger does
}

func logWarnings(log *slog.Logger, cfg config.Config) {
	for _, problem := range cfg.Warnings {
		log.Warn("a setting looks like a mistake", "problem", problem.String())
	}
}

// warnOfResends names the targets at which a resend may no longer be known as one.
func warnOfResends(log *slog.Logger, earlier, next config.Relay) {
	for _, name := range earlier.ChangedFingerprints(next) {
		log.Warn("ignore_fields or never_store has changed, so a resend of an older GUID may get E904", "target", name)
	}
	for name, target := range next.Targets {
		if was, stays := earlier.Targets[name]; stays && was.GUIDField != target.GUIDField {
			log.Warn("guid_field has changed, so a resend of an older request may get 400, or another GUID and be executed again", "target", name)
		}
	}
}

func checkReloadable(earlier, next config.Config) error {
	if keys := earlier.NeedsRestart(next); len(keys) > 0 {
		return fmt.Errorf("only a restart can change %s", strings.Join(keys, ", "))
	}
	return nil
}
