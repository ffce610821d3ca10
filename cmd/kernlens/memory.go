package main

import (
	"os"
	"runtime/debug"
)

// allowMoreMemory raises the limit of [tuneCollector] for a command that may hold more, where the collector would otherwise never rest.
func allowMoreMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(400 << 20)
	}
}
