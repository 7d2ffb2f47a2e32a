//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detached returns the attributes of a process that leads a session of its own, as user if that is not nil.
func Detached(as *User) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if as != nil {
		attributes.Credential = &syscall.Credential{Uid: uint32(as.UID), Gid: uint32(as.GID)}
	}
	return attributes
}

// LookupUser finds an account that this process may run others as.
func LookupUser(name string) (*User, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only an agent that runs as root can run servers as another user")
	}
	account, err := user.Lookup(name)
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return &User{Name: name, UID: uid, GID: gid}, errors.Join(uidErr, gidErr)
}

// SignalGroup sends the named signal to the process group that id leads or led.
// It does nothing if the pid has since gone to another process.
func (id Identity) SignalGroup(name string) error {
	signal := unix.SignalNum(name)
	if signal == 0 {
		return fmt.Errorf("there is no signal %s", name)
	}
	if birth, _, err := inspect(id.PID); id.PID <= 1 || !id.sameBoot() || err == nil && birth != id.Birth {
		return nil
	}
	if err := unix.Kill(-id.PID, signal); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

// KilledBy names the signal that ended a process, or is empty.
func KilledBy(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return unix.SignalName(status.Signal())
	}
	return ""
}
