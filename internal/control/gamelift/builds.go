package gamelift

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

var buildStatuses = map[build.State]string{build.Uploading: "INITIALIZED", build.Ready: "READY"}

// buildIDs is how a reply names a build.
type buildIDs struct {
	BuildID  string `json:"BuildId"`
	BuildArn string
}

func showBuildID(id string) buildIDs {
	if id == "" {
		return buildIDs{}
	}
	return buildIDs{id, terms.Build.ARN(id)}
}

type shownBuild struct {
	buildIDs
	Name, Version, Status string
	SizeOnDisk            int
	CreationTime          wire.Time
}

func showBuild(b build.Build) shownBuild {
	return shownBuild{showBuildID(b.ID), cmp.Or(b.Labels.Title, b.Name), b.Version, buildStatuses[b.State], int(b.Content.Size), wire.Time(b.CreatedAt)}
}

type buildRef struct {
	BuildID string `json:"BuildId" need:"" size:"1..512"`
}

func (c call) build(s *state.State, id string) (build.Build, error) {
	return s.FindBuild(c.Project, terms.Build.Name(id))
}

type buildReply struct{ Build shownBuild }

func (c call) describeBuild(s *state.State, in buildRef) (buildReply, error) {
	b, err := c.build(s, in.BuildID)
	return buildReply{showBuild(b)}, err
}

type listBuildsInput struct {
	paging
	Status string `oneof:"INITIALIZED|READY|FAILED"`
}

type buildList struct {
	Builds    []shownBuild
	NextToken string
}

func (c call) listBuilds(s *state.State, in listBuildsInput) (out buildList, err error) {
	all := slices.DeleteFunc(s.Builds.OfProject(c.Project), func(b build.Build) bool { return in.Status != "" && in.Status != buildStatuses[b.State] })
	out.Builds, out.NextToken, err = pageOf(c, in.paging, all, idOf, showBuild)
	return out, err
}

type updateBuildInput struct {
	buildRef
	Name, Version string `size:"1..1024"`
}

func (c call) updateBuild(tx state.Tx, in updateBuildInput) (buildReply, error) {
	b, err := c.build(tx.State, in.BuildID)
	if err != nil {
		return buildReply{}, err
	}
	b.Labels, b.Version = retitled(b.Labels, b.Name, in.Name, ""), cmp.Or(in.Version, b.Version)
	return buildReply{showBuild(b)}, hosting.PutBuild(tx, b)
}

func (c call) deleteBuild(tx state.Tx, in buildRef) (nothing, error) {
	b, err := c.build(tx.State, in.BuildID)
	return remove(tx, b, err)
}
