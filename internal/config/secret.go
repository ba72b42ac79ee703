package config

import (
	"fmt"
	"io"
	"log/slog"
)

// Secret is a string that does not show when it is printed, logged or marshalled.
type Secret string

const redacted = "[redacted]"

// Reveal returns the value, for the one place that needs it.
func (s Secret) Reveal() string { return string(s) }

// String hides the value.
func (Secret) String() string { return redacted }

// Format hides the value from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue hides the value from log/slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText hides the value from JSON and YAML encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
