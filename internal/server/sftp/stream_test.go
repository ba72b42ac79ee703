package sftp

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/pkg/sftp"
)

// packet takes a request's type, and then numbers and texts.
func packet(packetType byte, fields ...any) []byte {
	body := []byte{packetType}
	for _, field := range fields {
		switch field := field.(type) {
		case int:
			body = binary.BigEndian.AppendUint32(body, uint32(field))
		case string:
			body = append(binary.BigEndian.AppendUint32(body, uint32(len(field))), field...)
		}
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

const packetRealPath = 16

// FuzzEachRequestIsAnsweredBeforeTheNextIsRead also shows that no input leaves the library and the stream waiting for each other.
func FuzzEachRequestIsAnsweredBeforeTheNextIsRead(f *testing.F) {
	hello := packet(packetInit, 3)
	f.Add(slices.Concat(hello, bytes.Repeat(packet(packetRead, 1, "1", 0, 0, 100), 50), packet(packetRealPath, 2, ".")))
	f.Add(slices.Concat(hello, packet(200, 1, "unknown@example.com"), packet(99, 2), hello))
	f.Add(slices.Concat(hello, packet(packetWrite, 1), []byte{0, 0, 0, 0, 1, 2, 3, 4, 5}))
	f.Add([]byte{255, 255, 255, 255, 1, 0, 0, 0, 3})
	f.Fuzz(func(t *testing.T, input []byte) {
		var output bytes.Buffer
		var s *stream
		arrived := 0
		s = newStream(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(input), &output}, func() {
			_ = s.flush()
			answered := 0
			for rest := output.Bytes(); len(rest) > 0; rest = rest[packetSize(rest):] {
				answered++
			}
			if answered != arrived {
				t.Errorf("request %d is read after %d answers", arrived+1, answered)
			}
			arrived++
		})
		_ = sftp.NewRequestServer(s, sftp.Handlers{FileGet: refuser{}, FilePut: refuser{}, FileCmd: refuser{}, FileList: refuser{}}).Serve()
	})
}

type refuser struct{}

func (refuser) Fileread(*sftp.Request) (io.ReaderAt, error)   { return nil, errNoSuch }
func (refuser) Filewrite(*sftp.Request) (io.WriterAt, error)  { return nil, errNoSuch }
func (refuser) Filelist(*sftp.Request) (sftp.ListerAt, error) { return nil, errNoSuch }

func (refuser) Filecmd(command *sftp.Request) error {
	command.Attributes() // The library reads them only now.
	return errNoSuch
}
