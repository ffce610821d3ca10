//go:build !linux

package capture

import "syscall"

func dieWithParent(*syscall.SysProcAttr) {}
