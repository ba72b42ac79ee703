//go:build unix

package manual_test

import (
	"os"
	"path/filepath"

	"github.com/waybill/waybill/test/testenv"
)

func followFolders(r *reader) {
	r.serve("")
	r.shows(r.next(), "inbox/order.xml")
	equal(r, "the collected file", r.file("inbox/order.xml"), "<order/>\n")
	testenv.Eventually(r.t, "the file is moved", func() bool {
		_, err := os.Stat(filepath.Join(r.site.Dir, "sent", "order.xml"))
		return err == nil
	})
	r.shows(r.file("watch.log"), "outgoing/order.xml")
}
