package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// supervisorGroup is where Berth's own processes move under v2, which shares
// out controllers only from a group that holds no process itself.
const supervisorGroup = "berth-supervisor"

var ownGroups = sync.OnceValue(func() map[string]string {
	return locateGroups(read("/proc/self", "cgroup"), read("/proc/self", "mountinfo"))
})

// ownGroup returns this process's directory in a v1 controller's hierarchy, or in the unified one for "".
func ownGroup(controller string) string { return ownGroups()[controller] }

func locateGroups(memberships, mounts string) map[string]string {
	dirs := map[string]string{}
	for membership := range strings.Lines(memberships) {
		parts := strings.SplitN(strings.TrimSpace(membership), ":", 3)
		if len(parts) < 3 {
			continue
		}
		for controller := range strings.SplitSeq(parts[1], ",") {
			if dir, ok := locate(controller, strings.TrimSuffix(parts[2], supervisorGroup), mounts); ok {
				dirs[controller] = dir
			}
		}
	}
	return dirs
}

func locate(controller, group, mounts string) (dir string, ok bool) {
	const root, mountPoint, fsType, options = 3, 4, 0, 2
	for mount := range strings.Lines(mounts) {
		left, right, _ := strings.Cut(mount, " - ")
		where, what := strings.Fields(left), strings.Fields(right)
		if len(where) <= mountPoint || len(what) <= options {
			continue
		}
		serves := controller == "" && what[fsType] == "cgroup2" ||
			what[fsType] == "cgroup" && slices.Contains(strings.Split(what[options], ","), controller)
		if inside, err := filepath.Rel(where[root], group); serves && err == nil && filepath.IsLocal(inside) {
			return filepath.Join(where[mountPoint], inside), true
		}
	}
	return "", false
}

// enable makes a v2 controller available to the groups below parent.
func enable(parent, controller string) error {
	err := set(parent, "cgroup.subtree_control", "+"+controller)
	if !errors.Is(err, unix.EBUSY) {
		return err
	}
	supervisor := filepath.Join(parent, supervisorGroup)
	if err := os.MkdirAll(supervisor, 0o755); err != nil {
		return err
	}
	// Only Berth's own processes are moved. If others share the group, the second try fails too.
	for _, pid := range members(parent) {
		if isBerth(pid) {
			_ = set(supervisor, "cgroup.procs", strconv.Itoa(pid))
		}
	}
	return set(parent, "cgroup.subtree_control", "+"+controller)
}

func isBerth(pid int) bool {
	return read("/proc/"+strconv.Itoa(pid), "comm") == read("/proc/self", "comm")
}
