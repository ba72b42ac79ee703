//go:build !linux

package backend

// holdsUnsent cannot ask this kernel. What it holds is dropped only when the
// wait for the answer ends.
func (*socket) holdsUnsent() bool { return false }
