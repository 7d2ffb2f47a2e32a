package proc

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

func inspect(pid int) (birth string, running bool, err error) {
	const stillActive = 259
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return "", false, err
	}
	var created, unused windows.Filetime
	var code uint32
	err = errors.Join(
		windows.GetProcessTimes(handle, &created, &unused, &unused, &unused),
		windows.GetExitCodeProcess(handle, &code),
		windows.CloseHandle(handle),
	)
	return strconv.FormatInt(created.Nanoseconds(), 10), code == stillActive, err
}

// Detached returns the attributes of a process that does not share this one's console.
func Detached(*User) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// LookupUser fails: Windows cannot start a process as another user without that user's password.
func LookupUser(string) (*User, error) {
	return nil, errors.New("running servers as another user is not supported on Windows")
}

// SignalGroup kills the process and its children, whatever the signal: Windows has no others.
func (id Identity) SignalGroup(string) error {
	if !id.Alive() {
		return nil
	}
	return exec.Command("taskkill", "/F", "/T", "/PID", strconv.Itoa(id.PID)).Run()
}

// KilledBy is always empty: Windows has no signals.
func KilledBy(*os.ProcessState) string { return "" }
