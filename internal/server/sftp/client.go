package sftp

import (
	"slices"
	"strings"
)

// client is what the door allows for in the program that has connected. None of it
// grants anything, so a client gains nothing by giving another's name.
type client struct {
	// showsOnlyCodes is set if a refusal's words never reach the user, but only the name of its code.
	showsOnlyCodes bool
	// showsStderr is set if the user sees the channel's second stream. Others may never read it.
	showsStderr bool
	// statsElsewhere is set if it may look for a file that it has just sent through another
	// connection. No other client is shown what it has not sent itself: one that resumes or
	// synchronises would take an earlier file of that name for its own, and skip the new one.
	statsElsewhere bool
}

// clientOf takes the line with which a client begins. That of sftp, scp and lftp is OpenSSH's, and curl's is libssh2's.
func clientOf(version string) client {
	is := func(programs ...string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return strings.HasPrefix(version, "SSH-2.0-"+program) })
	}
	return client{
		showsOnlyCodes: is("OpenSSH", "libssh"),
		showsStderr:    is("OpenSSH"),
		statsElsewhere: is("rclone", "paramiko") || version == "SSH-2.0-Go",
	}
}
