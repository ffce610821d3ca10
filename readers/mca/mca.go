// Package mca reads llvm-mca's reports, as JSON and as text, into the same regions.
package mca

import (
	"bytes"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Words of which every report of that form has one.
var (
	JSONSignatures = []string{`"CodeRegions"`}
	TextSignatures = []string{"uOps:", "#uOps"}
)

// maxFaults keeps a file of many broken reports from filling memory with errors.
const maxFaults = 20

// File reads the reports in one file, and numbers them and their regions.
type File struct {
	// Emit takes each region that is whole. Its error stops the reading.
	Emit func(*schema.Region) error
	// Faults are what is broken in the file, and Doubts what may be.
	Faults, Doubts []error

	reports, regions int64
}

func (f *File) fault(err error) {
	if len(f.Faults) < maxFaults {
		f.Faults = append(f.Faults, err)
	}
}

func (f *File) doubt(line int64, message string) {
	if len(f.Doubts) < maxFaults {
		f.Doubts = append(f.Doubts, diag.AtLine(line, message))
	}
}

// notice takes in a line that is no part of a report, as it may be from llvm-mca's stderr.
func (f *File) notice(line []byte, number int64) {
	if slices.ContainsFunc(lostInstructions, func(sign string) bool { return bytes.Contains(line, []byte(sign)) }) {
		f.doubt(number, "llvm-mca could not use an instruction, and its report leaves that one out")
	}
}

// lostInstructions start the messages after which llvm-mca may still print a report.
var lostInstructions = []string{
	"error: invalid instruction", "error: invalid operand", "error: unrecognized instruction", "error: instruction requires",
	"found an unsupported instruction",
}

func (f *File) newModel(format string) *schema.ModelRun {
	model := &schema.ModelRun{ModelReport: schema.ModelReport{Report: f.reports, Format: format}}
	f.reports++
	return model
}

func setUnits(model *schema.ModelRun, units []string) {
	model.Units, model.Resources = units, strings.Join(units, " ")
	// A text report names no target, but only AMDGPU has this resource.
	model.AMDGPU = strings.HasPrefix(model.MTriple, "amdgcn") || slices.Contains(units, "HWVALU")
}

// resourcesOf lists a model's resources so that bit k of a mask names entry k.
func resourcesOf(units []string) []string {
	resources := make([]string, len(units))
	for i, unit := range units {
		resources[i] = schema.ResourceOfUnit(unit)
	}
	return slices.Compact(resources)
}

func resourceOfMask(resources []string, mask uint64) string {
	if bit := bits.TrailingZeros64(mask); bits.OnesCount64(mask) == 1 && bit < len(resources) {
		return resources[bit]
	}
	return strconv.FormatUint(mask, 10)
}

func maskOfResource(resources []string, name string) table.Null[uint64] {
	bit := slices.Index(resources, name)
	if bit < 0 || bit >= 64 {
		return table.Null[uint64]{}
	}
	return table.Some(uint64(1) << bit)
}

// checkSummary returns what keeps a summary from being one that llvm-mca wrote, if anything.
func checkSummary(s *schema.RegionSummary, executed table.Null[int64], body int) string {
	switch {
	case !s.Iterations.Valid || !executed.Valid || !s.TotalCycles.Valid || !s.TotalUops.Valid || !s.DispatchWidth.Valid || !s.BlockRThroughput.Valid:
		return "the summary lacks some of its figures"
	case s.Iterations.V == 0 || s.TotalCycles.V == 0 || s.DispatchWidth.V == 0:
		return "the summary has no iterations, cycles or dispatch width"
	case executed.V%s.Iterations.V != 0 || executed.V/s.Iterations.V != int64(body):
		return "the summary's count of instructions does not fit the instructions listed"
	}
	return ""
}

// parseReal reads a number that is not negative.
func parseReal(word []byte) (float64, bool) {
	if n, ok := textfile.Decimal(word); ok {
		return float64(n), true
	}
	if len(word) == 0 || word[0] < '0' || word[0] > '9' {
		return 0, false
	}
	v, err := strconv.ParseFloat(string(word), 64)
	return v, err == nil
}
