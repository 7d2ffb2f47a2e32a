package agent

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/pki"
)

// gameCertificate is the certificate that the node's games present to players.
type gameCertificate struct {
	// The operator's files, which are read anew for each server.
	certFile, keyFile string
	// Otherwise control signs request at each connection. The key never leaves the node.
	request, key []byte
	chain        atomic.Pointer[[]byte]
}

func newGameCertificate(certFile, keyFile string) (*gameCertificate, error) {
	c := &gameCertificate{certFile: certFile, keyFile: keyFile}
	if certFile != "" {
		_, err := c.current()
		return c, err
	}
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	c.key = keyPEM
	c.request, err = x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	return c, err
}

func (c *gameCertificate) current() (*driver.Certificate, error) {
	if c.certFile == "" {
		chain := c.chain.Load()
		if chain == nil {
			return nil, errors.New("control has issued no certificate for this node's games")
		}
		return &driver.Certificate{Chain: *chain, Key: c.key}, nil
	}
	chain, chainErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	err := errors.Join(chainErr, keyErr)
	if err == nil {
		_, err = tls.X509KeyPair(chain, key)
	}
	if err != nil {
		return nil, fmt.Errorf("the games' certificate: %w", err)
	}
	return &driver.Certificate{Chain: chain, Key: key}, nil
}
