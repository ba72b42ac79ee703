//go:build unix

package manual_test

import (
	"strconv"

	"github.com/waybill/waybill/test/testenv"
)

func followSFTP(r *reader) {
	port := strconv.Itoa(testenv.FreePort(r.t))
	r.standIns["127.0.0.1:2222"], r.standIns["-P 2222"] = "127.0.0.1:"+port, "-P "+port
	r.standIns["sftp -i"] = testenv.Program(r.t, "sftp") + " -F none -i"
	r.standIns["ssh-keygen"] = testenv.Program(r.t, "ssh-keygen")
	r.serve(r.example("yaml"))
	r.next()
	r.shows(r.file("receipt.json"), `"messageType":"Order"`, `"fileName":"order.xml"`)
}
