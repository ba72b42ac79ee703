package sftp

import "time"

// limits are the bounds of one node's door. The mailbox has those of uploads and downloads.
type limits struct {
	// Strangers are connections that have not signed in. They have places of their own, so
	// that a flood of them ends no transfer.
	strangers, strangersPerAddress int64
	// signIn is the time from connecting to having signed in. A person may be typing.
	signIn   time.Duration
	attempts int

	connections, connectionsPerPartner int64
	// A session is a channel of a connection. It can hold about 3 MB.
	sessions, sessionsPerPartner int64
	sessionsPerConnection        int64
	handlesPerSession            int
	// A listing of /receive remembers the names that it has shown.
	listedNames, listedNamesPerPartner int64

	// idle ends a connection that has sent no request, or has read no answer.
	idle time.Duration
	// afterTransfer is how long a drain waits for the rename, stat or remove that follows a transfer.
	afterTransfer time.Duration
}

var defaultLimits = limits{
	strangers: 1024, strangersPerAddress: 128, signIn: time.Minute, attempts: 10,
	connections: 2048, connectionsPerPartner: 128,
	sessions: 2048, sessionsPerPartner: 128, sessionsPerConnection: 10, handlesPerSession: 64,
	listedNames: 4_000_000, listedNamesPerPartner: 2_000_000,
	idle: 10 * time.Minute, afterTransfer: time.Second,
}
