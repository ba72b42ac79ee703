//go:build !linux

package http1

// holdsUnsent cannot ask this kernel. What it holds is dropped only when the
// wait for the answer ends.
func (*socket) holdsUnsent() bool { return false }
