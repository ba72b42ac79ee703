// Package buildinfo tells which version of the program is running.
package buildinfo

import "runtime/debug"

// version is set by the linker in release builds; see scripts/build.
var version string

// Version returns the release's version, else the one that Go recorded for
// the module, else "devel".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
