package game

import (
	"regexp"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const maxImage = 512

// imagePattern is [HOST[:PORT]/]NAME[:TAG][@DIGEST].
var imagePattern = regexp.MustCompile(`^([a-zA-Z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$`)

// InPod reports whether the game's servers are Kubernetes pods rather than processes.
func (s Spec) InPod() bool { return s.Image != "" }

// validateImage refuses what a pod cannot do.
func (s Spec) validateImage(problems *fault.Problems) {
	if !s.InPod() {
		return
	}
	if len(s.Image) > maxImage || !imagePattern.MatchString(s.Image) {
		problems.Addf("image", "%s is not an image such as studio/arena:1.4, of at most %d bytes", words.Quote(s.Image), maxImage)
	}
	const noConsole = "a pod has no console to write to"
	for _, refusal := range []struct {
		applies      bool
		field, cause string
	}{
		{s.Build != "", "build", "a pod's files come from its image"},
		{s.Ready.SDK.IsOldGameLift(), "ready.sdk", "GameLift's SDK 3 and 4 look for their agent on loopback, where a pod has none"},
		{len(s.Stop.Console) > 0, "stop.console", noConsole + "; set stop.signal to SIGTERM"},
		{s.Stop.Notice != "", "stop.notice", noConsole},
		{s.Stop.Signal != "" && s.Stop.Signal != Terminate && s.Stop.Signal != Kill, "stop.signal", "Kubernetes sends the image's STOPSIGNAL, so set that instead"},
		{s.Directory != "" && !strings.HasPrefix(s.Directory, "/") && !strings.HasPrefix(s.Directory, "{{"), "directory", "it is a path in the image, and must be absolute"},
	} {
		if refusal.applies {
			problems.Addf(refusal.field, "does not go with image: %s", refusal.cause)
		}
	}
	for _, t := range s.templates() {
		for _, name := range Placeholders(t.text) {
			switch {
			case name == VarCertFile || name == VarKeyFile:
				problems.Addf(t.field, "{{%s}} does not go with image: a node's certificate is not valid for the machines of a cluster; pass your own through secrets and files", name)
			case name == VarHost && t.field == "directory":
				problems.Addf(t.field, "{{host}} does not go with image here: the directory is fixed before the pod has a machine")
			}
		}
	}
}
