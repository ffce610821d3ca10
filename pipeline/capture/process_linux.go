package capture

import "syscall"

// dieWithParent passes on the one signal that cannot be caught.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
