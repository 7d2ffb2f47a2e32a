package hosting

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxBuilds = 1000
	// uploadLimit is when an upload that was never finished is deleted.
	uploadLimit = 12 * time.Hour
)

// BeginBuild returns the build that has wanted's content already, or else a new one that waits for its archive.
func BeginBuild(tx state.Tx, project string, wanted build.Build) (build.Build, error) {
	wanted.Header, wanted.State = tx.Header(tx.NewID("build"), project), build.Uploading
	if err := wanted.Validate().Err(); err != nil {
		return wanted, err
	}
	if same, ok := pushAgain(tx, wanted); ok {
		return same, nil
	}
	if len(tx.Builds.OfProject(project)) >= maxBuilds {
		return wanted, fault.QuotaExceeded.Errorf("a project may have %d builds; delete some", maxBuilds)
	}
	return wanted, PutBuild(tx, wanted)
}

// pushAgain makes the build with b's content, if there is one, the latest of its name.
func pushAgain(tx state.Tx, b build.Build) (build.Build, bool) {
	for _, same := range tx.Builds.OfProject(b.Project) {
		if same.State == build.Ready && same.Content.SHA256 == b.Content.SHA256 {
			same.PushedAt, same.SDK = tx.Now, cmp.Or(b.SDK, same.SDK)
			tx.Builds.Put(same)
			return same, true
		}
	}
	return b, false
}

// CompleteBuild takes a verified archive. If another upload of the same content has ended first, it returns that build instead.
func CompleteBuild(tx state.Tx, b build.Build, content build.Content) (build.Build, error) {
	if b.State == build.Ready {
		return b, nil
	}
	if same, ok := pushAgain(tx, b); ok {
		tx.Builds.Delete(b.ID)
		return same, nil
	}
	highest := int64(0)
	for _, other := range tx.Builds.OfProject(b.Project) {
		if number, err := strconv.ParseInt(other.Version, 10, 63); err == nil && other.Name == b.Name {
			highest = max(highest, number)
		}
	}
	b.State, b.Content, b.PushedAt, b.Version = build.Ready, content, tx.Now, cmp.Or(b.Version, strconv.FormatInt(highest+1, 10))
	return b, PutBuild(tx, b)
}

// PutBuild stores a build, unless another of its name has its version.
func PutBuild(tx state.Tx, b build.Build) error {
	if other, err := tx.FindBuild(b.Project, b.Name+":"+b.Version); err == nil && other.ID != b.ID {
		return fault.NameTaken.Errorf("build %s exists with other content; choose another version", words.Quote(other.Reference()))
	}
	tx.Builds.Put(b)
	return b.Validate().Err()
}

// DeleteBuild refuses while a game names the build, or a fleet could start a server from it.
func DeleteBuild(tx state.Tx, b build.Build) error {
	for _, f := range tx.Fleets.OfProject(b.Project) {
		if i := slices.IndexFunc(f.Versions(), func(v fleet.Version) bool { return v.Game.Build == b.ID }); i == 0 {
			return fault.InUse.Errorf("build %s is used by fleet %s", b.Reference(), f.Name)
		} else if i > 0 {
			return fault.InUse.Errorf("build %s is used by the previous version of fleet %s", b.Reference(), f.Name)
		}
	}
	for g := range tx.Games.Where(func(g *game.Game) bool { return g.Spec.Build == b.ID }) {
		return fault.InUse.Errorf("build %s is used by game %s", b.Reference(), g.Name)
	}
	tx.Builds.Delete(b.ID)
	return nil
}

// ReadyBuild is FindBuild for a build that servers can start from.
func ReadyBuild(s *state.State, project, reference string) (build.Build, error) {
	b, err := s.FindBuild(project, reference)
	if err == nil && b.State != build.Ready {
		err = fault.Invalid.Errorf("build %s is still being uploaded", b.ID)
	}
	return b, err
}

// withBuildID fixes which build a game means, so that a later push changes nothing until the next apply.
func withBuildID(s *state.State, project string, spec game.Spec) (_ game.Spec, problems fault.Problems) {
	if spec.Build != "" {
		b, err := ReadyBuild(s, project, spec.Build)
		spec.Build = b.ID
		problems.Check("build", err)
	}
	return spec, problems
}

func expireUploads(tx state.Tx) {
	for b := range tx.Builds.Where(func(b *build.Build) bool { return b.State == build.Uploading && tx.Now.Sub(b.CreatedAt) >= uploadLimit }) {
		tx.Builds.Delete(b.ID)
	}
}

// waitsForBuild reports whether a placement without a time-out of its own waits for a node that may be fetching. The agent bounds that.
func waitsForBuild(tx state.Tx, p session.Placement) bool {
	server, _ := tx.Servers.Get(p.Server)
	return p.Patient && server.Build != "" && !server.Observed && isHeard(tx, server.Node)
}
