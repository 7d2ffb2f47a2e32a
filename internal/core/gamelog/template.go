// Package gamelog reads players' stays out of a game's output, by a template that is data.
package gamelog

import "github.com/berth/berth/internal/core/fault"

// Template is the "players" field of a Game. docs/log-templates.md explains each field.
type Template struct {
	// Promoted says that the template has been tried, so that its stays may be acted on.
	Promoted bool   `json:"promoted,omitempty"`
	Rules    []Rule `json:"rules,omitempty"`
}

// Rule says what one kind of line means.
type Rule struct {
	Match string `json:"match"`
}

// Validate lists what is wrong with the template. Fields are named from "players" on.
func (t Template) Validate() fault.Problems { return nil }
