package testrig

import (
	"os"
	"testing"
)

func TestAPortIsNotGivenOutTwice(t *testing.T) {
	first := FreePort(t)
	// The next search starts at that port, as another process's might.
	lastPort.Store(int32(first - firstPort + portCount - os.Getpid()*100%portCount - 1))
	if second := FreePort(t); second == first {
		t.Fatalf("port %d was given out twice", first)
	}
}
