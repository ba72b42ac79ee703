package exchange_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// fill takes all the room that is left on the folder's disk.
func (h hub) fill(folder string) {
	h.t.Helper()
	if err := os.WriteFile(filepath.Join(folder, "filler"), make([]byte, 32*mib), 0o600); !errors.Is(err, syscall.ENOSPC) {
		h.t.Fatalf("the disk is not full: %v", err)
	}
}

func TestAFullDiskWithExpiredPayloadsFreesItself(t *testing.T) {
	t.Parallel()
	for name, stopped := range map[string]bool{"with uploads": false, "without requests": false, "at the start": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, disk := hubtest.NewSite(t, hubtest.Embedded), testenv.SmallDisk(t, 16*mib)
			site.Data = filepath.Join(disk, "data")
			h := start(t, site, "")
			partner, app, large := h.newPartner(), h.app(), strings.Repeat("0", 2*mib)
			// Housekeeping runs at each start, and logs only if it deletes something. It is given a message
			// and waited for, so that it cannot take the payloads below before the disk is full.
			early := upload(partner, "<early/>")
			h.Stop()
			h.age(early, 20*day, inboundRows)
			h.Start()
			h.awaitHousekeeping(1)

			expired, kept := []string{publish(app, partner, large), upload(partner, large)}, publish(app, partner, "<kept/>")
			if stopped {
				h.Stop()
			}
			for _, id := range expired {
				h.age(id, 20*day, inboundRows, outboundRows)
			}
			if h.fill(disk); stopped {
				h.Start()
			}

			if name == "without requests" {
				h.awaitHousekeeping(2)
			}
			id := hubtest.NewID()
			testenv.Eventually(t, "an upload succeeds", func() bool { return partner.Upload(id, payments).Status == 201 })
			h.awaitHousekeeping(2)
			served(t, app.Get(i3+"/"+id), payments)
			same(t, "the list", listed(partner, ""), kept)
			served(t, partner.Get(p4+"/"+kept), "<kept/>")
		})
	}
}
