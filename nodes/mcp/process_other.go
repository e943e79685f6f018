//go:build !unix

package mcp

import "os/exec"

// ownGroup does nothing where there are no process groups. The command's
// children still see their input close.
func ownGroup(*exec.Cmd) (killChildren func()) { return func() {} }
