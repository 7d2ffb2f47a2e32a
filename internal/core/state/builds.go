package state

import (
	"strings"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// FindBuild takes an id, NAME:VERSION, or a name alone for what was last pushed under it. Only its id finds an unfinished upload.
func (s *State) FindBuild(project, reference string) (found build.Build, err error) {
	if b, ok := s.Builds.Get(reference); ok && b.Project == project {
		return b, nil
	}
	name, version, versioned := strings.Cut(reference, ":")
	var known []string
	for b := range s.Builds.Where(func(b *build.Build) bool { return b.Project == project && b.State == build.Ready }) {
		if b.Name == name && (!versioned || b.Version == version) && !b.PushedAt.Before(found.PushedAt) {
			found = b
		}
		known = append(known, b.Reference())
	}
	switch {
	case found.ID != "":
		return found, nil
	case len(known) == 0:
		return found, fault.NotFound.Errorf("no build is called %s; upload one with berth push", words.Quote(reference))
	default:
		return found, fault.NotFound.Errorf("no build is called %s; %s", words.Quote(reference), words.Hint(reference, known))
	}
}
