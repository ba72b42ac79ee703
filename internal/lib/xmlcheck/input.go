package xmlcheck

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"
)

// input is a sliding window over a stream of UTF-8. It shows the scanner only
// whole, legal characters, and seems to end at the first that is not.
//
// It also seems to end after fail, and keeps only the first fault. So the
// scanner's loops need one exit, and its methods return no errors.
type input struct {
	source  io.Reader
	window  []byte // the legal characters that have been read
	pos     int    // how much of the window has been consumed
	pending int    // bytes read after the window: part of a character, or an illegal one
	stopped bool   // nothing will be added to the window

	lines, columns int // before the window
	readErr        error
	fault          *SyntaxError
}

func (in *input) rest() []byte { return in.window[in.pos:] }

// need tries to make n bytes available; n is far below the window's capacity.
func (in *input) need(n int) bool {
	for len(in.window)-in.pos < n {
		if in.stopped {
			return false
		}
		in.slide()
	}
	return true
}

// slide drops what has been consumed, and reads once.
func (in *input) slide() {
	in.lines, in.columns = in.position()
	buffer := in.window[:cap(in.window)]
	filled := copy(buffer, buffer[in.pos:len(in.window)+in.pending])
	legal := filled - in.pending

	n, err := in.source.Read(buffer[filled:])
	filled += n
	legal += legalPrefix(buffer[legal:filled])
	in.window, in.pos, in.pending = buffer[:legal], 0, filled-legal
	in.stopped = err != nil || utf8.FullRune(buffer[legal:filled])
	if err != io.EOF { // Only a bare EOF is a clean end.
		in.readErr = err
	}
}

// position counts the lines, and the characters of this line, consumed so far.
func (in *input) position() (lines, columns int) {
	consumed := in.window[:in.pos]
	lines, columns = in.lines, in.columns
	if breaks := bytes.Count(consumed, []byte("\n")); breaks > 0 {
		lines, columns = lines+breaks, 0
		consumed = consumed[bytes.LastIndexByte(consumed, '\n')+1:]
	}
	for _, b := range consumed {
		if utf8.RuneStart(b) {
			columns++
		}
	}
	return lines, columns
}

// peek returns the next byte, or 0 (never legal in XML) if there is none.
func (in *input) peek() byte {
	if in.pos < len(in.window) || in.need(1) {
		return in.window[in.pos]
	}
	return 0
}

func (in *input) atEnd() bool { return in.peek() == 0 }

func (in *input) acceptByte(b byte) bool {
	if in.peek() != b {
		return false
	}
	in.pos++
	return true
}

// require consumes b, or fails. What describes it for the error.
func (in *input) require(b byte, what string) {
	if !in.acceptByte(b) {
		in.expected(what)
	}
}

func (in *input) accept(literal string) bool {
	if !in.need(len(literal)) || string(in.rest()[:len(literal)]) != literal {
		return false
	}
	in.pos += len(literal)
	return true
}

// span returns how many bytes of the set come next within the window.
func (in *input) span(set *byteSet) int {
	rest := in.rest()
	for i, b := range rest {
		if !set.has(b) {
			return i
		}
	}
	return len(rest)
}

// skip consumes bytes for as long as they are in the set.
func (in *input) skip(set *byteSet) {
	for {
		in.pos += in.span(set)
		if in.pos < len(in.window) || !in.need(1) {
			return
		}
	}
}

// space consumes white space, and reports whether there was any.
func (in *input) space() bool {
	if !whiteSpace.has(in.peek()) {
		return false
	}
	in.skip(whiteSpace)
	return true
}

// skipPast consumes everything up to and including the end of a construct.
func (in *input) skipPast(end, construct string) {
	for in.need(len(end)) {
		if at := bytes.Index(in.rest(), []byte(end)); at >= 0 {
			in.pos += at + len(end)
			return
		}
		in.pos = len(in.window) - (len(end) - 1)
	}
	in.pos = len(in.window)
	in.fail("the document ends inside " + construct)
}

// expected fails because something else, or nothing, comes next.
func (in *input) expected(what string) {
	if in.atEnd() {
		in.fail("the document ends early: expected " + what)
	}
	in.fail("expected " + what)
}

// fail records a fault at the current position, unless there already is one.
func (in *input) fail(cause string) {
	if in.fault != nil {
		return
	}
	if in.atEnd() && in.pending > 0 {
		cause = in.describeIllegal()
	}
	lines, columns := in.position()
	in.fault = &SyntaxError{Line: lines + 1, Column: columns + 1, Cause: cause}
	in.pos, in.stopped = len(in.window), true
}

func (in *input) describeIllegal() string {
	r, size := utf8.DecodeRune(in.window[len(in.window) : len(in.window)+in.pending])
	if r == utf8.RuneError && size == 1 {
		return "bytes that are not valid in the document's encoding (UTF-8, unless it declares another)"
	}
	return fmt.Sprintf("the character %U is not allowed in XML", r)
}

// result is the outcome once the scanner has seen the input end.
func (in *input) result() error {
	if in.pending > 0 {
		in.fail(in.describeIllegal())
	}
	switch {
	case in.readErr != nil:
		return in.readErr
	case in.fault != nil:
		return in.fault
	default:
		return nil
	}
}
