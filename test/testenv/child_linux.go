package testenv

import "syscall"

// childAttributes makes a child end with the test process, even after a panic
// or a timeout, which run no cleanups.
func childAttributes(owner *account, onParentDeath syscall.Signal) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: onParentDeath}
	if owner != nil {
		attributes.Credential = &syscall.Credential{Uid: uint32(owner.uid), Gid: uint32(owner.gid)}
	}
	return attributes
}

// unprivileged returns the user for a server that refuses to run as root, or
// nil if the current user will do.
func unprivileged() *account {
	const nobody = 65534
	if syscall.Geteuid() != 0 {
		return nil
	}
	return &account{uid: nobody, gid: nobody}
}
