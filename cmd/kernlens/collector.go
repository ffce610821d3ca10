package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// The first budget is what the mapped windows leave of 256 MiB, and the second is for commands that may take 512 MiB.
const usualBudget, largeBudget = 160 << 20, 400 << 20

var heapBudget atomic.Int64

// tuneCollector spends spare memory on fewer collections, unless the user has chosen otherwise.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		heapBudget.Store(usualBudget)
		debug.SetGCPercent(250)
		followLiveHeap(0)
	}
}

// allowMoreMemory takes effect at the next collection.
func allowMoreMemory() { heapBudget.Store(largeBudget) }

// followLiveHeap runs after each collection. Under a fixed limit, a job that needs more would do little but collect.
func followLiveHeap(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(heapBudget.Load(), int64(live[0].Value.Uint64())*7/4))
	runtime.AddCleanup(new(*int), followLiveHeap, 0)
}
