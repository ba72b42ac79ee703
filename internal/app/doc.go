// Package app wires the hub from its parts, and runs it. It is where the config
// chooses a node's drivers.
//
// Start reading at [Node.Serve]. It calls [OpenParts] for the database, the payload store,
// the scanner, the backends and the sinks; [Assemble] for the services that stand on
// them; and then puts the doors before those. stores.go checks that the stores belong
// together, and shutdown.go has the order in which it all ends. [Node.Reload] changes
// the config of a running node: it prepares all that can fail, and then applies it.
//
// Commands that work without a running hub, such as [Migrate] and a restore, open
// its stores here too.
package app
