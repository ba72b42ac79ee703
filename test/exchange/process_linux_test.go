package exchange_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/waybill/waybill/test/hubtest"
)

// memoryBudget is what a node may hold while its limits are tried.
func memoryBudget() int {
	if hubtest.Race {
		return 1000 * mib // with the detector's shadow memory
	}
	return 200 * mib
}

// capMemory has the kernel refuse the node more memory, which ends it. The cap
// counts what is mapped and never touched too, so it lies above the budget.
func (h hub) capMemory() hub {
	h.limit(unix.RLIMIT_DATA, uint64(h.Memory("VmData")+2*memoryBudget()))
	return h
}

// peakMemory checks the most that the node has held at any time since its start.
func peakMemory(t *testing.T, h hub) {
	peak := h.Memory("VmHWM")
	if t.Logf("the peak was %d MiB", peak/mib); peak > memoryBudget() {
		t.Errorf("the node's memory passed %d MiB", memoryBudget()/mib)
	}
}

// limitFiles makes the node's writes beyond that size fail, as on a full disk.
func (h hub) limitFiles(size uint64) { h.limit(unix.RLIMIT_FSIZE, size) }

func (h hub) limit(resource int, to uint64) {
	h.t.Helper()
	var limit unix.Rlimit
	h.must(unix.Prlimit(h.Pid(), resource, nil, &limit))
	limit.Cur = min(to, limit.Max)
	h.must(unix.Prlimit(h.Pid(), resource, &limit, nil))
}

func TestAFullDiskNeverGives201(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := start(t, site, "")
		partner, app := h.newPartner(), h.app()
		before := upload(partner, "<before/>")

		bodies := map[string]string{hubtest.NewID(): letters(2 * mib)} // the spool fails
		if h.embedded() {
			bodies[hubtest.NewID()] = letters(mib) // the object fails
			bodies[hubtest.NewID()] = "<a/>"       // the database fails
		}
		h.limitFiles(4 * kib)
		for id, body := range bodies {
			wantRetry(t, partner.Upload(id, body), 503, "send it again")
			wantRetry(t, app.Publish(partner.BpID, id, body), 503, "send it again")
			refused(t, app.Get(i3+"/"+id), 404, "no such message")
			same(t, "events", h.story(id))
		}
		same(t, "the list", listed(partner, ""))
		same(t, "temporary files", h.temporaryFiles())
		served(t, app.Get(i3+"/"+before), "<before/>")

		h.limitFiles(unix.RLIM_INFINITY)
		for id, body := range bodies {
			partner.Upload(id, body).Want(201)
			served(t, app.Get(i3+"/"+id), body)
		}
	})
}
