package config

import (
	"cmp"
	"path/filepath"
	"strings"
)

// SFTP is the door for partners' file transfer jobs.
type SFTP struct {
	Listen      string `yaml:"listen" config:"required"`
	HostKeyFile string `yaml:"host_key_file" config:"path pemkey"`
	// LegacyAlgorithms also offers SHA-1 and ChaCha20, which a few clients cannot do without.
	LegacyAlgorithms bool `yaml:"legacy_algorithms"`
}

// HostKeyFile returns the path of the SFTP door's key: sftp.host_key_file, or sftp_host.key in the data folder.
func (c Config) HostKeyFile() string {
	var named string
	if c.SFTP != nil {
		named = c.SFTP.HostKeyFile
	}
	return cmp.Or(named, filepath.Join(c.Data, "sftp_host.key"))
}

func (c *Config) checkSFTP(r *report) {
	if c.SFTP == nil {
		return
	}
	address := c.SFTP.Listen
	if address != "" {
		r.checkHostPort("sftp.listen", address, forListening)
	}
	if address != "" && (address == c.Listen || address == c.AdminListen) && !strings.HasSuffix(address, ":0") {
		r.refuse("sftp.listen", "must differ from listen and admin_listen")
	}
	if c.Database.URL != "" && c.SFTP.HostKeyFile == "" {
		r.warn("sftp.host_key_file", "is not set, so each node makes a key of its own, and clients refuse all nodes but one: give every node the same file")
	}
}
