//go:build !linux

package durable

import "os"

// Hasten does nothing: only Linux can start a file's writes without waiting for them.
func Hasten(*os.File) {}
