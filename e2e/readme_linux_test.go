package e2e

import "testing"

func TestTheReadmeWorksInACleanCopy(t *testing.T) {
	g := newGuideReader(t, "README.md")
	g.inClone()
	g.follow()
	g.equal("the demo has servers for Ctrl-C to stop", len(g.Processes()) > 0, true)
	g.finish()
}
