package backend

import "golang.org/x/sys/unix"

// holdsUnsent reports whether the kernel has bytes that the peer has not
// acknowledged, and so may yet send.
func (s *socket) holdsUnsent() bool {
	unsent := true
	_ = s.fd.Control(func(fd uintptr) { // If it fails, the cautious answer stands.
		queued, err := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
		unsent = err != nil || queued > 0
	})
	return unsent
}
