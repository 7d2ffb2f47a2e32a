package gamelog

import (
	"crypto/sha256"
	"fmt"
)

// deriveID names the stay that key begins at this line.
func (s *step) deriveID(key string) string {
	const latestStart = 1<<48 - 1
	start := min(max(s.at.UnixMilli(), 0), latestStart)
	identity := fmt.Appendf(nil, "%q %q %d", s.server, key, start)
	if start <= s.NewestStart {
		// An earlier stay may have the same key and start. Other ids do not depend on where the line is.
		identity = fmt.Appendf(identity, " %d", s.source.Position)
	}
	s.NewestStart = max(s.NewestStart, start)
	digest := sha256.Sum256(identity)
	return fmt.Sprintf("play-%012x-%x", start, digest[:8])
}
