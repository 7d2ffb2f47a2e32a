package testrig

import (
	"fmt"
	"os"
	"strings"
)

// StatusOf returns a number from a process's status file, such as VmRSS in KiB or Threads.
func StatusOf(pid int, field string) (value float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		_, rest, _ := strings.Cut(string(status), "\n"+field+":")
		_, err = fmt.Sscan(rest, &value)
	}
	return value, err
}
