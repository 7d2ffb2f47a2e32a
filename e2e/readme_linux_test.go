package e2e

import "testing"

func TestTheReadmeWorksInACleanCopy(t *testing.T) {
	g := newGuideReader(t, "README.md")
	g.inClone()
	g.follow()
	g.finish()
}
