package proc

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func inspect(pid int) (birth string, running bool, err error) {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", false, err
	}
	started := info.Proc.P_starttime
	return fmt.Sprintf("%d.%06d", started.Sec, started.Usec), info.Proc.P_stat != zombie, nil
}

func (id Identity) sameBoot() bool {
	var born int64
	boot, err := unix.SysctlTimeval("kern.boottime")
	_, _ = fmt.Sscanf(id.Birth, "%d.", &born) // zero is before any boot
	return err == nil && born >= boot.Sec
}
