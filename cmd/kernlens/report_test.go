package main

import (
	"strings"
	"testing"
)

func TestReportFormatsAndTables(t *testing.T) {
	const result = "../../testdata/result-v1"
	for _, c := range []struct {
		line     string
		exitCode int
		want     string
	}{
		{"report " + result + " --format junit", 0, `<failure type="diverged"`},
		{"report " + result + " --format markdown", 0, "## ❌ FAIL"},
		{"report " + result + " --format html", 0, "<!doctype html>"},
		{"report " + result + " --format html --all", 2, "does not go with"},
		{"tables", 0, "changes: compare: one row per kernel and metric."},
		{"tables launches", 0, "time_ns int64 ns Host time around the first launch"},
		{"tables Launches.parquet", 0, "launches: One row per recorded instance"},
		{"tables launch", 2, "the tables are divergence, launches"},
	} {
		var out strings.Builder
		exitCode := run(t.Context(), strings.Fields(c.line), &out, &out)
		if exitCode != c.exitCode || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), c.want) {
			t.Errorf("kernlens %s: exit code %d\n%s", c.line, exitCode, &out)
		}
	}
}
