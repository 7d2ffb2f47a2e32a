package hosting_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

func (w *world) beginBuild(project, digit string) (b build.Build) {
	w.Now = w.Now.Add(time.Millisecond)
	w.Must(func(tx state.Tx) (err error) {
		b, err = hosting.BeginBuild(tx, project, build.Build{Name: "b", Content: build.Content{SHA256: strings.Repeat(digit, 64)}})
		return err
	})
	return b
}

func (w *world) completeBuild(b build.Build) build.Build {
	w.Must(func(tx state.Tx) (err error) { b, err = hosting.CompleteBuild(tx, b, b.Content); return err })
	return b
}

func TestTheSameContentIsOneBuildAndANameMeansItsLatestPush(t *testing.T) {
	w := newWorld(t)
	first, rival := w.beginBuild("default", "a"), w.beginBuild("default", "a")
	w.Require(w.completeBuild(first).Version == "1" && w.completeBuild(rival).ID == first.ID && w.State.Builds.Len() == 1, "two uploads of one content")
	second := w.completeBuild(w.beginBuild("default", "b"))
	latest, _ := w.State.FindBuild("default", "b")
	w.Require(second.Version == "2" && latest.ID == second.ID, "the name means %+v", latest)
	w.beginBuild("default", "a")
	latest, _ = w.State.FindBuild("default", "b")
	w.Require(latest.ID == first.ID, "after a push of the old content the name means %+v", latest)

	_, err := w.State.FindBuild("other", first.ID)
	w.Require(err != nil && w.beginBuild("other", "a").State == build.Uploading, "another project sees the build")
	w.Now = w.Now.Add(12 * time.Hour)
	w.Pass(time.Second, nil)
	w.Require(w.State.Builds.Len() == 2, "an unfinished upload stays")
}

func TestAFetchCountsAgainstNoPlacement(t *testing.T) {
	w := newWorld(t)
	w.AddNode("n", "eu", 10)
	w.completeBuild(w.beginBuild("default", "a"))
	w.Require(w.apply("build: b", "") == nil, "apply")
	id, _ := w.place(backend, hosting.Request{})
	// An agent reports a server only once it has started it.
	for range 300 {
		w.Now = w.Now.Add(time.Second)
		w.Must(func(tx state.Tx) error {
			hosting.Tick(tx)
			return hosting.Hear(tx, "n", tx.Links["n"].ID, hosting.Report{Heartbeat: true})
		})
	}
	w.Pass(time.Minute, nil)
	w.Pass(2*time.Second, coretest.Behave)
	p := coretest.Find[session.Placement](w.Control, id)
	w.Require(p.State == session.Fulfilled, "%+v", p)
}
