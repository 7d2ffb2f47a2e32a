// Package pki makes the certificates of an installation that brings none of its own.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/berth/berth/internal/disk"
)

const (
	rootLifetime = 20 * 365 * 24 * time.Hour
	// LeafLifetime is how long an issued certificate is valid. Its holder asks again well before.
	LeafLifetime = 365 * 24 * time.Hour
)

// NewKey returns a private key and its PEM form.
func NewKey() (crypto.Signer, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// EncodeCertificate returns the PEM form of a certificate.
func EncodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func serverTemplate(names []string, lifetime time.Duration) *x509.Certificate {
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Berth"}},
		NotBefore:             time.Now().Add(-24 * time.Hour),
		NotAfter:              time.Now().Add(lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if name != "" {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return template
}

// loadSelfSigned reads a key and its certificate from one file, which it first creates if there is none.
func loadSelfSigned(path string, template *x509.Certificate) (tls.Certificate, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		content, err = createSelfSigned(path, template)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(content, content)
	if err != nil {
		return pair, fmt.Errorf("read %s: %w", path, err)
	}
	return pair, nil
}

func createSelfSigned(path string, template *x509.Certificate) ([]byte, error) {
	key, content, err := NewKey()
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	content = append(content, EncodeCertificate(der)...)
	return content, disk.WriteDurably(path, content, 0o600)
}

// Loopback returns the self-signed certificate for 127.0.0.1 that is kept in path.
// It cannot sign others, so a program that trusts it trusts nothing more.
func Loopback(path string) (tls.Certificate, error) {
	return loadSelfSigned(path, serverTemplate([]string{"127.0.0.1", "localhost"}, rootLifetime))
}

// Authority is a certificate authority.
type Authority struct {
	root tls.Certificate
}

// OpenAuthority returns the authority whose key is kept in keyPath, and writes its certificate to certPath for clients.
func OpenAuthority(name, keyPath, certPath string) (*Authority, error) {
	root, err := loadSelfSigned(keyPath, &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Berth"}, CommonName: name},
		NotBefore:             time.Now().Add(-24 * time.Hour),
		NotAfter:              time.Now().Add(rootLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	})
	if err != nil {
		return nil, err
	}
	return &Authority{root: root}, disk.Ensure(certPath, EncodeCertificate(root.Leaf.Raw), 0o644)
}

// Issue returns a server certificate for names, followed by the authority's own, in PEM.
func (a *Authority) Issue(key crypto.PublicKey, names []string) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, serverTemplate(names, LeafLifetime), a.root.Leaf, key, a.root.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate for %q: %w", names, err)
	}
	return append(EncodeCertificate(der), EncodeCertificate(a.root.Leaf.Raw)...), nil
}

// IssuePair returns a new key with a server certificate for names.
func (a *Authority) IssuePair(names []string) (tls.Certificate, error) {
	key, keyPEM, err := NewKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	chain, err := a.Issue(key.Public(), names)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, keyPEM)
}
