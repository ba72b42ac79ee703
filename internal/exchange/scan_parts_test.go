package exchange

import (
	"errors"
	"strings"
	"testing"
)

func TestAScannerThatReportsIsGivenNoEncodedParts(t *testing.T) {
	const plain, encoded = "--b\r\n\r\na\r\n--b--", "--b\r\nContent-Transfer-Encoding: base64\r\n\r\nYQ==\r\n--b--"
	for _, c := range []struct {
		scanning         bool
		direction        Direction
		parameters, body string
		want             error
	}{
		{true, Inbound, "boundary=b", plain, nil},
		{true, Inbound, "boundary=b", encoded, ErrUnscannable},
		{true, Inbound, "", plain, ErrUnscannable},
		{true, Outbound, "boundary=b", encoded, nil},
		{false, Inbound, "boundary=b", encoded, nil},
	} {
		m := &Message{Direction: c.direction, ContentType: "multipart/related", TypeParameters: c.parameters}
		for _, beside := range []Scanner{nil, struct{ Scanner }{}} {
			x := New(Options{Scanning: c.scanning, Reported: true, Scanner: beside})
			if err := x.CheckScannable(m, strings.NewReader(c.body)); !errors.Is(err, c.want) {
				t.Errorf("%+v, beside %v: got %v", c, beside, err)
			}
		}
	}
}
