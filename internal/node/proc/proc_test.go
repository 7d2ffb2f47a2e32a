package proc

import (
	"os/exec"
	"testing"
)

func TestAProcessThatOnlyHasThePidIsLeftAlone(t *testing.T) {
	child := exec.Command("sleep", "600")
	child.SysProcAttr = Detached(nil)
	if err := child.Start(); err != nil {
		t.Skip("needs sleep:", err)
	}
	genuine, err := Identify(child.Process.Pid)
	earlier := Identity{PID: genuine.PID, Birth: genuine.Birth + "0"}
	if err != nil || !genuine.Alive() || earlier.Alive() || earlier.SignalGroup("SIGKILL") != nil || genuine.SignalGroup("SIGTERM") != nil {
		t.Errorf("%+v and %+v are confused: %v", genuine, earlier, err)
	}
	genuine.AwaitExit()
	if _ = child.Wait(); KilledBy(child.ProcessState) == "SIGKILL" {
		t.Error("the signal for the earlier process arrived")
	}
}
