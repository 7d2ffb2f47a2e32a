package process

import (
	"encoding/pem"
	"testing"
)

func TestAChainIsSplitIntoIssuersAndRoot(t *testing.T) {
	block := func(kind, content string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
	}
	leaf, issuer, root := block("CERTIFICATE", "leaf"), block("CERTIFICATE", "issuer"), block("CERTIFICATE", "root")
	for chain, want := range map[string][2]string{
		leaf:                 {leaf, leaf},
		leaf + issuer + root: {issuer + root, root},
		leaf + root + block("PRIVATE KEY", "key"): {root, root},
	} {
		if issuers, last := splitChain([]byte(chain)); [2]string{string(issuers), string(last)} != want {
			t.Errorf("%s gave\n%s and\n%s", chain, issuers, last)
		}
	}
}
