// Package pki makes the certificates of an installation that brings none of its own.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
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

// Keeper returns the secret that it keeps under a name, and first keeps what create returns if there is none.
type Keeper = func(name string, create func() ([]byte, error)) ([]byte, error)

// loadSelfSigned reads a key and its certificate, which are kept together.
func loadSelfSigned(keep Keeper, name string, template *x509.Certificate) (tls.Certificate, error) {
	content, err := keep(name, func() ([]byte, error) { return createSelfSigned(template) })
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(content, content)
	if err != nil {
		return pair, fmt.Errorf("read %s: %w", name, err)
	}
	return pair, nil
}

func createSelfSigned(template *x509.Certificate) ([]byte, error) {
	key, content, err := NewKey()
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return append(content, EncodeCertificate(der)...), nil
}

// SelfSigned returns the certificate that is kept in path, which is made for names if there is none.
// It cannot sign others, so a program that trusts it trusts nothing more.
func SelfSigned(path string, names ...string) (tls.Certificate, error) {
	return loadSelfSigned(disk.Keep, path, serverTemplate(names, rootLifetime))
}

// Authority is a certificate authority.
type Authority struct {
	root tls.Certificate
}

// OpenAuthority returns the authority whose key is kept under keyName, and writes its certificate to certPath for clients.
func OpenAuthority(name string, keep Keeper, keyName, certPath string) (*Authority, error) {
	root, err := loadSelfSigned(keep, keyName, &x509.Certificate{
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

// Derived returns a certificate that only the holders of secret can make, with its public key for them to check it by.
func Derived(secret string) (tls.Certificate, ed25519.PublicKey, error) {
	seed := sha256.Sum256([]byte(secret))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := serverTemplate(nil, rootLifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, key.Public().(ed25519.PublicKey), err
}
