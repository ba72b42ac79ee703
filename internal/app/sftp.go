package app

import (
	"errors"
	"fmt"
	"net"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/hostkey"
	"github.com/waybill/waybill/internal/server/sftp"
)

// listenSFTP opens sftp.listen for a door with those parts, and makes its host key if there is none.
func listenSFTP(cfg config.Config, parts sftp.Options) (address, hostkey.Keys, error) {
	keys, err := hostkey.ReadOrCreate(cfg.HostKeyFile())
	if err != nil {
		return address{}, nil, fmt.Errorf("sftp.host_key_file: %w", err)
	}
	parts.HostKeys, parts.LegacyAlgorithms, parts.LogRequests = keys, cfg.SFTP.LegacyAlgorithms, cfg.Log.Requests
	door, err := sftp.New(parts)
	if err != nil {
		return address{}, nil, fmt.Errorf("sftp.host_key_file: %w", err)
	}
	listener, err := net.Listen("tcp", cfg.SFTP.Listen)
	if err != nil {
		return address{}, nil, fmt.Errorf("sftp.listen: %w", err)
	}
	return address{listener: listener, server: door}, keys, nil
}

func closeListeners(addresses []address) (err error) {
	for _, at := range addresses {
		err = errors.Join(err, at.listener.Close())
	}
	return err
}
