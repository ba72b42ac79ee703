package sftp

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/internal/lib/hostkey"
)

// newSSHConfig returns what all connections share. The library's defaults would
// include SHA-1 signatures, which only legacy allows.
func newSSHConfig(keys hostkey.Keys, legacy bool) (ssh.ServerConfig, error) {
	offered := ssh.SupportedAlgorithms()
	if legacy {
		offered.HostKeys = append(offered.HostKeys, ssh.KeyAlgoRSA)
		offered.PublicKeyAuths = append(offered.PublicKeyAuths, ssh.KeyAlgoRSA)
		offered.KeyExchanges = append(offered.KeyExchanges, ssh.InsecureKeyExchangeDH14SHA1)
	} else {
		// The client chooses, and OpenSSH would take ChaCha20, which Go has no fast code for on amd64.
		// Only a client that has been set to nothing else needs it.
		offered.Ciphers = slices.DeleteFunc(offered.Ciphers, func(name string) bool { return name == ssh.CipherChaCha20Poly1305 })
	}
	config := ssh.ServerConfig{
		Config:                  ssh.Config{KeyExchanges: offered.KeyExchanges, Ciphers: offered.Ciphers, MACs: offered.MACs},
		PublicKeyAuthAlgorithms: offered.PublicKeyAuths,
		ServerVersion:           "SSH-2.0-Waybill",
	}
	for _, key := range keys {
		limited, err := limitSigner(key, offered.HostKeys)
		if err != nil {
			return ssh.ServerConfig{}, fmt.Errorf("the %s key: %w", key.PublicKey().Type(), err)
		}
		config.AddHostKey(limited)
	}
	return config, nil
}

func limitSigner(key ssh.Signer, offered []string) (ssh.Signer, error) {
	algorithms := []string{key.PublicKey().Type()}
	if algorithms[0] == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	algorithms = slices.DeleteFunc(algorithms, func(name string) bool { return !slices.Contains(offered, name) })
	signer, ok := key.(ssh.AlgorithmSigner)
	if !ok || len(algorithms) == 0 {
		return nil, errors.New("its type is not safe; use ECDSA, Ed25519 or RSA")
	}
	return ssh.NewSignerWithAlgorithms(signer, algorithms)
}
