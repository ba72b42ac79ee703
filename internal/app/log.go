package app

import (
	"io"
	"log/slog"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/ratelog"
)

var (
	// logLimit has room for all of an incident's transactions, or of an operator's settlement.
	logLimit = ratelog.Limit{Burst: 1000, PerSecond: 20}
	// refusalLimit is tighter, since anyone can cause a refusal.
	refusalLimit = ratelog.Limit{Burst: 100, PerSecond: 2, By: "code"}
)

// NewLog returns the configured logger.
func NewLog(settings config.Log, out io.Writer) *slog.Logger {
	return newLog(settings, levelOf(settings), out)
}

func levelOf(settings config.Log) (level slog.Level) {
	_ = level.UnmarshalText([]byte(settings.Level)) // the config has checked it
	return level
}

func newLog(settings config.Log, level slog.Leveler, out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
