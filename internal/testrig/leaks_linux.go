package testrig

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// Processes returns the pids of all live processes that descend from the rig's servers, by server. Each run of a world's game counts as one.
func (r *Rig) Processes() map[string][]int {
	found := map[string][]int{}
	entries, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, entry := range entries {
		environment := ReadUnlogged(entry)
		if _, rest, ok := bytes.Cut(environment, []byte("BERTH_SERVER_ID=")); ok && bytes.Contains(environment, []byte("HOME="+r.Dir+"/")) {
			id, _, _ := bytes.Cut(rest, []byte{0})
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(entry)))
			found[string(id)] = append(found[string(id)], pid)
		}
	}
	return found
}

// ReadUnlogged keeps a file out of the log by which "go test" caches its result. Going through that log for /proc takes it 20 s.
func ReadUnlogged(path string) []byte {
	descriptor, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(descriptor), path)
	defer file.Close()
	content, _ := io.ReadAll(file)
	return content
}

// FindLeak returns "" if the live servers are exactly the running processes, each with a port of its own, and no ended one has left a control group.
func (r *Rig) FindLeak(servers []*berthv1.Server) string {
	processes, ports := r.Processes(), map[int32]string{}
	for _, server := range servers {
		id, port := server.GetId(), server.GetPorts()["game"]
		pids := processes[id]
		delete(processes, id)
		switch {
		case server.GetEndTime() != nil:
			if groups := GroupsOf(id); len(pids)+len(groups) > 0 {
				return fmt.Sprintf("%s has ended, and left the processes %v and the control groups %v", id, pids, groups)
			}
		case len(pids) != 1 || pids[0] != int(server.GetPid()):
			return fmt.Sprintf("%s with pid %d runs as the processes %v", id, server.GetPid(), pids)
		case ports[port] != "":
			return fmt.Sprintf("%s and %s have one port", ports[port], id)
		default:
			ports[port] = id
		}
	}
	if len(processes) > 0 {
		return fmt.Sprintf("nothing accounts for the processes %v", processes)
	}
	return ""
}

// GroupsOf finds the control groups of a server, which lie below this process's own.
func GroupsOf(id string) (groups []string) {
	for line := range strings.Lines(string(ReadUnlogged("/proc/self/cgroup"))) {
		path := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:])
		for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/*"} {
			found, _ := filepath.Glob(filepath.Join(mount, path, "berth-"+id))
			groups = append(groups, found...)
		}
	}
	return groups
}

// Owns reports whether a process runs, and belongs to the rig.
func (r *Rig) Owns(pid int) bool {
	dir := []byte(r.Dir + "/")
	return bytes.Contains(ReadUnlogged(fmt.Sprintf("/proc/%d/environ", pid)), dir) || bytes.Contains(ReadUnlogged(fmt.Sprintf("/proc/%d/cmdline", pid)), dir)
}

// VariableOf returns a variable of a process's environment, or "".
func VariableOf(pid int, name string) string {
	for variable := range bytes.SplitSeq(ReadUnlogged(fmt.Sprintf("/proc/%d/environ", pid)), []byte{0}) {
		if value, ok := bytes.CutPrefix(variable, []byte(name+"=")); ok {
			return string(value)
		}
	}
	return ""
}
