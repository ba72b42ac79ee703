package doctor

import (
	"context"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/hostkey"
)

// sftpDoor shows the fingerprint that partners compare at their first visit.
func sftpDoor(_ context.Context, cfg config.Config) []Finding {
	const part = "sftp.host_key_file"
	path := cfg.HostKeyFile()
	if absent(path) {
		if cfg.Database.URL != "" {
			return warning(part, "the host key does not exist, so this node would make one of its own",
				"if there are other nodes, give all the same file, or partners' clients will refuse all but one")
		}
		return fine(part, "the host key will be made at the first start")
	}
	keys, err := hostkey.Read(path)
	if err != nil {
		return failure(part, err, "")
	}
	if openToAll(path) {
		return warning(part, "every user of this machine may open the host key "+keys.String(), "run chmod 600 on "+path)
	}
	return fine(part, "partners see the host key %s", keys)
}
