//go:build unix

package manual_test

import (
	"net/http"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func followMoving(r *reader) {
	r.serve("")
	id, app := hubtest.NewID(), r.hub.App("erp")
	r.hub.Partner("acme").Upload(id, "<before/>").Want(http.StatusCreated)
	equal(r, "the old hub's exit code", r.hub.Stop(), 0)

	r.site.DatabaseURL = testenv.SharedPostgres(r.t).NewDatabase(r.t)
	r.site.UseMinIO(testenv.SharedMinIO(r.t))
	r.standIns["example-in"], r.standIns["example-out"] = r.site.PartnerBucket, r.site.InternalBucket
	r.site.WriteFile("cluster.yaml", []byte(r.localise(r.example("yaml"))))
	settings := append(testenv.SharedMinIO(r.t).Env(), "DATABASE_URL="+r.site.DatabaseURL, "AWS_ENDPOINT_URL_S3="+r.site.S3Endpoint)
	r.site.WriteFile("settings", []byte("export '"+strings.Join(settings, "' '")+"'"))
	r.enter(". ./settings")

	r.shows(r.next(), "1 message", "1 payload", "waybill.db", "payloads")
	r.enter("rm -r waybill-data/waybill.db waybill-data/payloads")
	r.hub.Start()
	equal(r, "the moved message", app.Get(internalMessages+"/"+id).Want(http.StatusOK).Body, "<before/>")
}
