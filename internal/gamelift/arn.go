// Package gamelift holds the words that all GameLift adapters share: ARNs, state names and matchmaker data.
package gamelift

import (
	"strings"

	"github.com/berth/berth/internal/core/session"
)

// Account is the account in every ARN. The project comes from the caller's key.
const Account = "000000000000"

// Resource is the kind of thing that an ARN names.
type Resource string

// The resources.
const (
	Alias         Resource = "alias"
	Build         Resource = "build"
	Compute       Resource = "compute"
	Configuration Resource = "matchmakingconfiguration"
	Fleet         Resource = "fleet"
	Location      Resource = "location"
	Queue         Resource = "gamesessionqueue"
	RuleSet       Resource = "matchmakingruleset"
)

// ARN names the resource with the given id or name.
func (r Resource) ARN(name string) string {
	return "arn:aws:gamelift:" + session.HomeRegion + ":" + Account + ":" + string(r) + "/" + name
}

// Name returns the id or name in an ARN of this resource, and any other text as it is.
func (r Resource) Name(nameOrARN string) string {
	if resource, name, ok := ParseARN(nameOrARN); ok && resource == r {
		return name
	}
	return nameOrARN
}

// ParseARN ignores region and account, so that ARNs which a backend puts together itself work too.
func ParseARN(arn string) (resource Resource, name string, ok bool) {
	parts := strings.SplitN(arn, ":", 6)
	if len(parts) < 6 || parts[0] != "arn" || parts[2] != "gamelift" {
		return "", "", false
	}
	kind, name, ok := strings.Cut(parts[5], "/")
	return Resource(kind), name, ok
}
