package mimepart

import (
	"bytes"
	"io"
	"mime/multipart"
	"strings"
)

// partList reads the parts of one multipart body.
type partList struct {
	body       io.Reader
	reader     *multipart.Reader
	delimiters delimiterCount
	found      int
}

// openParts refuses RFC 2231's boundary*, which only some readers would prefer to boundary.
func openParts(body io.Reader, parameters string) (*partList, error) {
	boundary := Parameters(parameters)["boundary"]
	if boundary == "" || strings.Contains(strings.ToLower(parameters), "boundary*") {
		return nil, unreadable("its Content-Type names no boundary that can be read")
	}
	l := &partList{delimiters: delimiterCount{delimiter: []byte("--" + boundary)}}
	l.body = io.TeeReader(body, &l.delimiters)
	l.reader = multipart.NewReader(l.body, boundary)
	return l, nil
}

// next returns nil after the last part, and has then read the whole body: one
// that was packed has its checksum at the very end.
func (l *partList) next() (*multipart.Part, error) {
	part, err := l.reader.NextRawPart()
	if err == nil {
		l.found++
		if l.found > MaxParts {
			return nil, errTooManyParts
		}
		return part, nil
	}
	if err != io.EOF { // A wrapped EOF means that the closing boundary is missing.
		return nil, &Error{"it is cut short, does not follow its boundary, or has a part whose headers do not end with an empty line", err}
	}
	if _, err := io.Copy(io.Discard, &partReader{content: l.body}); err != nil {
		return nil, err
	}
	// mime/multipart also gives a bare EOF for a body that ends within a part's header.
	if !l.delimiters.closed {
		return nil, unreadable("it is cut short: it does not end with its closing boundary")
	}
	return nil, nil
}

// delimiterCount counts where a stream holds the delimiter before white space or a dash.
type delimiterCount struct {
	delimiter []byte
	// tail is the end of the stream so far, where a delimiter may have begun.
	tail  []byte
	count int
	// closed means that the last one was followed by a dash.
	closed bool
}

func (d *delimiterCount) Write(p []byte) (int, error) {
	d.tail = append(d.tail, p...)
	for rest := d.tail; ; {
		at := bytes.Index(rest, d.delimiter)
		// The byte after a delimiter decides, so one at the very end waits for the next write.
		if at < 0 || at+len(d.delimiter) == len(rest) {
			d.tail = append(d.tail[:0], rest[max(0, len(rest)-len(d.delimiter)):]...)
			return len(p), nil
		}
		if strings.IndexByte(" \t\r\n-", rest[at+len(d.delimiter)]) < 0 {
			rest = rest[at+1:]
			continue
		}
		rest = rest[at+len(d.delimiter):]
		d.count, d.closed = d.count+1, rest[0] == '-'
	}
}
