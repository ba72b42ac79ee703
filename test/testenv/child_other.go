//go:build !linux

package testenv

import "syscall"

// Outside Linux, children run as the current user and only cleanups end them.

func childAttributes(*account, syscall.Signal) *syscall.SysProcAttr { return nil }

func unprivileged() *account { return nil }
