// Package telemetry keeps the hub's metrics and traces. docs/monitoring.md
// describes them.
//
// Anyone who can reach the hub can read the metrics. So no label holds a
// message id, a GUID or a URL, and every label has a bounded set of values.
//
// Start at [New]. What is counted as it happens stands in requests.go, messages.go
// and backend.go. What is read at each scrape stands in state.go and node.go.
package telemetry
