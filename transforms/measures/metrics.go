package measures

import (
	"kernlens/internal/schema"
)

// Metric is a metric's place in [Metrics].
type Metric uint8

// Metrics declares every metric, in the order of a subject's rows.
var Metrics []schema.MetricFacts

func declare(facts schema.MetricFacts) Metric {
	Metrics = append(Metrics, facts)
	return Metric(len(Metrics) - 1)
}

// cost declares an exact metric of which less is better.
func cost(name, unit string) Metric {
	return declare(schema.MetricFacts{Metric: name, Unit: unit, Better: schema.Lower})
}

func laneRatio(name string) Metric {
	return declare(schema.MetricFacts{Metric: name, Unit: "ratio", Better: schema.Higher})
}

func duration(name string) Metric {
	return declare(schema.MetricFacts{Metric: name, Unit: "ns", Better: schema.Lower, Noisy: true})
}

// Verdict is the metric whose values are places in [schema.VerdictScale].
var Verdict = cost(schema.VerdictMetric, "")

var (
	recordTime = duration("time_ns")
	replayTime = duration("replay_time_ns")
	launchTime = duration("duration_ns")
	kernelTime = duration("kernel_ns")

	maskEfficiency   = laneRatio("mask_efficiency")
	widthUtilization = laneRatio("width_utilization")

	liveBytes = cost("live_bytes", "bytes")

	toDeviceBytes   = cost("to_device_bytes", "bytes")
	fromDeviceBytes = cost("from_device_bytes", "bytes")
	fromPeerBytes   = cost("from_peer_bytes", "bytes")
	toDeviceCount   = cost("to_device_count", "")
	fromDeviceCount = cost("from_device_count", "")
	allocatedBytes  = cost("allocated_bytes", "bytes")
	peakBytes       = cost("peak_bytes", "bytes")
	wastedBytes     = declareWaste()

	totalCycles = cost("total_cycles", "cycles")
)

func declareWaste() map[schema.WastePattern]Metric {
	metrics := map[schema.WastePattern]Metric{}
	for _, pattern := range schema.WastePatterns {
		metrics[pattern] = cost(string(pattern)+"_bytes", "bytes")
	}
	return metrics
}

// Facts returns the metric's declaration.
func (m Metric) Facts() *schema.MetricFacts { return &Metrics[m] }
