// Package cli is the command line. Most commands are clients of a hub's HTTP API,
// and the rest, such as serve and backup, work on the hub's own machine.
//
// Start with cli.go, which builds the tree of commands. session.go gives a command
// its hub and its output. The commands of the operators' actions come from their
// definitions in package admin, and actions.go says which of them have flags of
// their own. Flags, JSON output and the exit codes in exit.go are public.
package cli
