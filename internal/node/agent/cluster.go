package agent

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"path/filepath"
	"slices"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// This file has what differs when the servers are pods, and so run on other machines than the agent.

// openForPods serves the SDKs under Config.SDKAddress, with a certificate for that name which the next agent uses too.
func (l *sdkListener) openForPods() (certificate tls.Certificate, err error) {
	a := l.agent
	l.address = a.config.SDKAddress
	host, port, err := net.SplitHostPort(l.address)
	if err != nil {
		return certificate, err
	}
	if before := a.identity.SDKAddress; before != l.address {
		if slices.ContainsFunc(a.allServers(), (*server).usesSDK) {
			return certificate, fmt.Errorf("running servers expect their SDK at %s; drain the node before you change that address", before)
		}
		a.identity.SDKAddress = l.address
		if err := a.identity.save(a.config.Dir); err != nil {
			return certificate, err
		}
	}
	if certificate, err = pki.SelfSigned(filepath.Join(a.config.Dir, "sdk-"+secret.Hash(host)[:8]+".key"), host); err != nil {
		return certificate, err
	}
	l.trust, l.certFile, l.bundleFile = pki.EncodeCertificate(certificate.Leaf.Raw), a.cluster.TrustFile(), a.cluster.TrustFile()
	// Any other address is a Service's, which no interface has.
	if !net.ParseIP(host).IsLoopback() {
		host = ""
	}
	l.listener, err = (&net.ListenConfig{}).Listen(a.running, "tcp", net.JoinHostPort(host, port))
	return certificate, err
}

// writeRecord syncs only the record of a pod: a power cut ends a process along with its record.
func (s *server) writeRecord() error {
	if s.agent.cluster != nil {
		return disk.WriteJSONDurably(s.recordFile(), s.record)
	}
	return disk.WriteJSON(s.recordFile(), s.record)
}

// takePod notes what the cluster has done with a server's pod.
func (r *record) takePod(pod driver.Pod, ports map[string]int) {
	r.HasPod, r.Ports, r.Place.Host = true, ports, cmp.Or(pod.Host, r.Place.Host)
	if pod.Removal != "" && !r.windingDown() {
		r.requestStop(fleet.StopDrain, pod.Removal, pod.Grace)
	}
}
