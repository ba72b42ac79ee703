// Package upgrade tests this tree against every release in hubtest.Releases: what
// the release stored, its commands, and its nodes beside new ones.
//
// The release's own binary makes each store and gives each expected answer, so the
// suite holds no fixtures. A new answer may add members and headers, and must keep
// all that the release's had.
package upgrade
