package mca

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// maxHeldBytes bounds what one JSON report keeps in memory: the names of its resources come after all its regions.
const maxHeldBytes = 128 << 20

// decoder reads JSON reports. It gathers each list in a buffer of its own, so that a region's lists are allocated once.
type decoder struct {
	values
	held int

	body     []schema.RegionInstruction
	edges    []schema.CriticalEdge
	usage    []schema.UnitUsage
	timeline []schema.Execution
	units    []string
	// names saves allocating the same resources for every file.
	names map[string]string
}

var decoders = sync.Pool{New: func() any { return &decoder{names: map[string]string{}} }}

// ReadJSON reads the reports that start a line of the text or follow one another, and reports whether there was one.
// It fails only if Emit does.
func (f *File) ReadJSON(text io.Reader) (found bool, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.reset(text)
	defer d.reset(nil)
	var line []byte
	for c, ok := d.passBlanks(); ok && err == nil; c, ok = d.passBlanks() {
		switch c {
		case '[', ',': // a list of reports
			d.pass(1)
		case '{':
			var isReport bool
			isReport, err = f.readObject(d)
			found = found || isReport
		default:
			if line = d.passLine(line[:0]); bytes.HasPrefix(line, []byte(`"CodeRegions":`)) {
				found = true
				f.fault(diag.AtLine(d.lines+1, "the JSON report has lost its start"))
			}
			f.notice(line, d.lines+1)
		}
	}
	if !found {
		f.Doubts = nil
	}
	if d.readErr != nil {
		f.fault(d.readErr)
	}
	return found, err
}

// readObject emits the object's regions, if it is a report and whole.
func (f *File) readObject(d *decoder) (isReport bool, err error) {
	var (
		regions []*schema.Region
		facts   schema.ModelReport
		units   []string
	)
	d.held, d.fault = 0, nil
	d.startJSON()
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "CodeRegions":
			if kind := d.peek(); kind != '[' && kind != 0 {
				d.skip()
				break
			}
			isReport = true
			for d.open('['); d.more(); {
				regions = append(regions, d.region())
			}
		case "SimulationParameters":
			d.parameters(&facts.SimulationParameters)
		case "TargetInfo":
			facts.CPU, units = d.target()
		default:
			d.skip()
		}
	}
	if d.fault == nil {
		d.endJSON(d.json.InputOffset())
	}
	if !isReport {
		return false, nil
	}
	model := f.newModel(schema.MCAJSONFormat)
	model.CPU, model.SimulationParameters = facts.CPU, facts.SimulationParameters
	setUnits(model, units)
	for i, r := range regions {
		r.Model, r.Region, r.OpensReport = model, f.regions, i == 0
		f.regions++
		d.nameResources(r)
	}
	if d.fault != nil {
		f.fault(d.fault)
		regions = nil
	}
	for i, r := range regions {
		regions[i] = nil
		if err := f.Emit(r); err != nil {
			return true, err
		}
	}
	return true, nil
}

// hold counts memory against the limit.
func (d *decoder) hold(size int) {
	if d.held += size; d.held > maxHeldBytes {
		d.fail(fmt.Sprintf("the JSON report needs over %d MiB of memory; give llvm-mca fewer regions or a shorter timeline", maxHeldBytes>>20))
	}
}

func (d *decoder) name(text []byte) string {
	const maxNames, maxLength = 4096, 64
	name, known := d.names[string(text)]
	if !known {
		if name = string(text); len(d.names) < maxNames && len(name) <= maxLength {
			d.names[name] = name
		}
	}
	d.hold(len(name) + listItemBytes)
	return name
}

func (d *decoder) parameters(p *schema.SimulationParameters) {
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "-march":
			p.MArch = d.name(d.bytes())
		case "-mcpu":
			p.MCPU = d.name(d.bytes())
		case "-mtriple":
			p.MTriple = d.name(d.bytes())
		case "-dispatch":
			p.Dispatch = table.Some(d.count())
		case "-lqueue":
			p.LoadQueue = table.Some(d.count())
		case "-squeue":
			p.StoreQueue = table.Some(d.count())
		case "-register-file-size":
			p.RegisterFileSize = table.Some(d.count())
		case "-noalias":
			p.NoAlias = table.Some(d.boolean())
		default:
			d.skip()
		}
	}
}

func (d *decoder) target() (cpu string, units []string) {
	d.units = d.units[:0]
	for d.open('{'); d.member(); {
		switch string(d.key) {
		case "CPUName":
			cpu = d.name(d.bytes())
		case "Resources":
			for d.open('['); d.more(); {
				d.units = append(d.units, d.name(withUnitDigits(d.bytes())))
			}
		default:
			d.skip()
		}
	}
	return cpu, slices.Clone(d.units)
}

// withUnitDigits spells out the raw byte that llvm-mca writes for a unit's number.
func withUnitDigits(name []byte) []byte {
	last := len(name) - 1
	if last < 1 || name[last-1] != '.' || name[last] >= '0' {
		return name
	}
	return strconv.AppendUint(name[:last:last], uint64(name[last]), 10)
}

// nameResources does what had to wait for the model's resources.
func (d *decoder) nameResources(r *schema.Region) {
	if slices.ContainsFunc(r.Usage, func(u schema.UnitUsage) bool { return int(u.Unit) >= len(r.Model.Units) }) {
		d.fail(fmt.Sprintf("region %d uses a resource that TargetInfo does not list", r.Region))
	}
	var resources []string
	for i := range r.Edges {
		if edge := &r.Edges[i]; edge.Kind == schema.ResourceDependency {
			if resources == nil {
				resources = resourcesOf(r.Model.Units)
			}
			edge.Resource = resourceOfMask(resources, edge.ResourceOrRegID.V)
		}
	}
}
