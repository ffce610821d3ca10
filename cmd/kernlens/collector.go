package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapBudget is what the mapped windows leave of 256 MiB.
const heapBudget = 160 << 20

// tuneCollector spends spare memory on fewer collections, unless the user has chosen otherwise.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(250)
		followLiveHeap(0)
	}
}

// followLiveHeap runs after each collection. Under a fixed limit, a job that needs more would do little but collect.
func followLiveHeap(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(heapBudget, int64(live[0].Value.Uint64())*7/4))
	runtime.AddCleanup(new(*int), followLiveHeap, 0)
}
