package sftp

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/sftp"
)

func TestAClientIsOfferedTheLimitsAndToldThem(t *testing.T) {
	const (
		hello    = "\x00\x00\x00\x05\x01\x00\x00\x00\x03"
		question = "\x00\x00\x00\x1b\xc8\x00\x00\x00\x07\x00\x00\x00\x12limits@openssh.com"
		another  = "\x00\x00\x00\x1b\xc8\x00\x00\x00\x08\x00\x00\x00\x12limits@example.com"
		limits   = "\x00\x00\x00\x25\xc9\x00\x00\x00\x07" + "\x00\x00\x00\x00\x00\x04\x00\x00" +
			"\x00\x00\x00\x00\x00\x03\xfc\x00" + "\x00\x00\x00\x00\x00\x03\xfc\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
		packetStatus = 101
	)
	var sent bytes.Buffer
	channel := struct {
		io.Reader
		io.Writer
	}{strings.NewReader(hello + question + another), &sent}
	_ = sftp.NewRequestServer(newStream(channel, func() {}), sftp.InMemHandler()).Serve() // It ends with the requests.

	var answers [][]byte
	for sent.Len() >= lengthSize {
		answers = append(answers, slices.Clone(sent.Next(int(packetSize(sent.Bytes())))))
	}
	if len(answers) != 3 || !bytes.HasSuffix(answers[0], []byte("\x12limits@openssh.com\x00\x00\x00\x011")) ||
		string(answers[1]) != limits || answers[2][lengthSize] != packetStatus {
		t.Errorf("got %q", answers)
	}
}
