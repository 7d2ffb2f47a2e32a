package cgroup

import (
	"maps"
	"testing"
)

func TestOwnGroupsAreFoundOnEachKindOfHost(t *testing.T) {
	const unified = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	for name, c := range map[string]struct {
		memberships, mounts string
		want                map[string]string
	}{
		"v2":                 {"0::/system.slice/berth.service\n", unified, map[string]string{"": "/sys/fs/cgroup/system.slice/berth.service"}},
		"v2, after the move": {"0::/a/berth-supervisor\n", unified, map[string]string{"": "/sys/fs/cgroup/a"}},
		"nothing mounted":    {"0::/\n", "", map[string]string{}},
		"v1 in a container": {
			"4:memory:/docker/1\n2:cpu,cpuacct:/docker/1/x\n1:pids:/elsewhere\n",
			"1 1 0:1 /docker/1 /m rw - cgroup cgroup rw,memory\n1 1 0:2 /docker/1 /c rw - cgroup cgroup rw,cpu,cpuacct\n1 1 0:3 /docker/1 /p rw - cgroup cgroup rw,pids\n",
			map[string]string{"memory": "/m", "cpu": "/c/x", "cpuacct": "/c/x"},
		},
	} {
		if got := locateGroups(c.memberships, c.mounts); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
