package benchmarks

import "testing"

func BenchmarkAnalyzeMCA(b *testing.B) { analyze(b, workload(b, "mca")) }
