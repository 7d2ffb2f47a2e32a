// Package doctor finds out what a machine can do for worlds. It changes no setting.
package doctor

// Finding is one ability. Its JSON is the output of "berth doctor".
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Remedy says how to get an ability that is missing.
	Remedy string `json:"remedy"`
}
