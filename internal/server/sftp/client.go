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
	// viaOpenSSH is set if that program carries the session. It shows the user the channel's
	// second stream, which others may never read.
	viaOpenSSH bool
	// statsElsewhere is set if it may look for a file that it has just sent through another
	// connection. No other client is shown what it has not sent itself: one that resumes or
	// synchronises would take an earlier file of that name for its own, and skip the new one.
	statsElsewhere bool
}

// isLftp knows it by asking for a later version of SFTP than OpenSSH's own clients do.
func (s *session) isLftp() bool { return s.client.viaOpenSSH && s.stream.version > 3 }

// clientOf takes the line with which a client begins. That of sftp, scp and lftp is OpenSSH's, and curl's is libssh2's.
func clientOf(version string) client {
	is := func(programs ...string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return strings.HasPrefix(version, "SSH-2.0-"+program) })
	}
	return client{
		showsOnlyCodes: is("OpenSSH", "libssh"),
		viaOpenSSH:     is("OpenSSH"),
		statsElsewhere: is("rclone", "paramiko") || version == "SSH-2.0-Go",
	}
}
