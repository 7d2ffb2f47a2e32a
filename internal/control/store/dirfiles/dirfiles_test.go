package dirfiles

import (
	"testing"

	"github.com/berth/berth/internal/control/store/storetest"
)

func TestFiles(t *testing.T) {
	dir := Dir(t.TempDir())
	storetest.RunFiles(t, dir, dir.Keys)
}
