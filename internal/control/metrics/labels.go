package metrics

// The bounds on a label's values. What comes later is counted under overflow, which is no valid name.
const (
	maxNamesPerProject = 200
	maxRegions         = 50
	overflow           = "_other"
)

// owner is a fleet, a matchmaker or a world, as its series are labelled.
type owner struct {
	project, label string
	// holds counts its own record, and the live ones that are counted under it.
	holds int
	// regions holds those for which a fleet has series of servers.
	regions map[string]bool
}

// owners gives out the values of one label. An owner keeps its value for as long as anything holds it.
type owners struct {
	name string
	byID map[string]*owner
	// shared counts the owners of each value, by project. A new fleet may have the name of one whose servers still stop.
	shared map[string]map[string]int
}

func newOwners(name string) *owners {
	return &owners{name: name, byID: map[string]*owner{}, shared: map[string]map[string]int{}}
}

func (o *owners) admit(id, project, name string) *owner {
	values := o.shared[project]
	if values == nil {
		values = map[string]int{}
		o.shared[project] = values
	}
	if values[name] == 0 && len(values)-min(values[overflow], 1) >= maxNamesPerProject {
		name = overflow
	}
	values[name]++
	o.byID[id] = &owner{project: project, label: name, regions: map[string]bool{}}
	return o.byID[id]
}

// release forgets an owner that nothing holds, and reports whether its value is now unused.
func (o *owners) release(id string) (last *owner, unused bool) {
	last = o.byID[id]
	if last == nil || last.holds > 0 {
		return nil, false
	}
	delete(o.byID, id)
	values := o.shared[last.project]
	if values[last.label]--; values[last.label] > 0 {
		return last, false
	}
	if delete(values, last.label); len(values) == 0 {
		delete(o.shared, last.project)
	}
	return last, true
}

// label is empty for an unknown owner, such as the fleet of a placement that a queue has yet to route.
func (o *owners) label(id string) string {
	if known := o.byID[id]; known != nil {
		return known.label
	}
	return ""
}

// regions gives out the values of the label region, for good.
type regions map[string]bool

func (r regions) label(region string) string {
	if !r[region] && len(r) >= maxRegions {
		return overflow
	}
	r[region] = true
	return region
}
