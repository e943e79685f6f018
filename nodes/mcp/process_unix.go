//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// ownGroup gives the command a process group, and returns what kills the rest
// of that group once the command has exited.
func ownGroup(cmd *exec.Cmd) (killChildren func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
