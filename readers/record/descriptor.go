package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// maxDescriptorBytes allows for far more arguments than any device takes.
const maxDescriptorBytes = 16 << 20

// descriptorJSON has the keys of every layout.
type descriptorJSON struct {
	Name                string
	ArgPtrs, ArgOffsets []int64
	NumArgs             *int64
	LoopTripCount       *int64
	DeviceID            *int64 `json:"DeviceId"`

	VAllocAddr, VAllocSize                 *int64
	NumTeams, NumThreads, SharedMemorySize *int64

	DeviceMemorySize, BumpAllocVAStart *int64
	NumTeamsClause, ThreadLimitClause  *int64
}

func readDescriptor(file io.Reader, size int64) (schema.Descriptor, error) {
	if size > maxDescriptorBytes {
		return schema.Descriptor{}, fmt.Errorf("%d bytes is too long for a descriptor; the limit is %d", size, maxDescriptorBytes)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return schema.Descriptor{}, err
	}
	text, err := textfile.AppendDecoded(nil, data)
	if err != nil {
		return schema.Descriptor{}, err
	}
	var d descriptorJSON
	if err := json.Unmarshal(text, &d, json.MatchCaseInsensitiveNames(true)); err != nil {
		return schema.Descriptor{}, placed(err)
	}
	if err := d.validate(); err != nil {
		return schema.Descriptor{}, err
	}
	return d.row(), nil
}

// Renamed returns a descriptor for another symbol, with every other value as it was written.
func Renamed(descriptor []byte, kernel string) ([]byte, error) {
	text, err := textfile.AppendDecoded(nil, descriptor)
	if err != nil {
		return nil, err
	}
	var values map[string]jsontext.Value
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, placed(err)
	}
	if values == nil {
		return nil, errors.New("the descriptor is not an object")
	}
	if values["Name"], err = json.Marshal(kernel); err != nil {
		return nil, err
	}
	return json.Marshal(values, json.Deterministic(true))
}

func placed(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return diag.AtByte(syntax.ByteOffset, "the descriptor is not valid JSON: "+syntax.Err.Error())
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		where := cmp.Or(string(semantic.JSONPointer), "/")
		return diag.AtByte(semantic.ByteOffset, fmt.Sprintf("the descriptor's value at %s is not what LLVM writes there", where))
	}
	return err
}

func (d *descriptorJSON) validate() error {
	switch {
	case d.Name == "":
		return errors.New("the descriptor has no Name")
	case d.ArgPtrs == nil:
		return errors.New("the descriptor has no ArgPtrs")
	case d.VAllocAddr == nil && d.DeviceMemorySize == nil:
		return errors.New("the descriptor has neither VAllocAddr nor DeviceMemorySize")
	case d.VAllocAddr != nil && d.VAllocSize == nil:
		return errors.New("the descriptor has VAllocAddr but no VAllocSize")
	case d.NumArgs != nil && *d.NumArgs != int64(len(d.ArgPtrs)):
		return fmt.Errorf("the descriptor's NumArgs is %d, but ArgPtrs has %d", *d.NumArgs, len(d.ArgPtrs))
	case d.ArgOffsets != nil && len(d.ArgOffsets) != len(d.ArgPtrs):
		return fmt.Errorf("the descriptor has %d ArgOffsets for %d ArgPtrs", len(d.ArgOffsets), len(d.ArgPtrs))
	case table.FromPointer(d.VAllocSize).V < 0 || table.FromPointer(d.DeviceMemorySize).V < 0:
		return errors.New("the descriptor gives a negative size")
	}
	return nil
}

func (d *descriptorJSON) row() schema.Descriptor {
	row := schema.Descriptor{
		Kernel: d.Name, Layout: schema.OldLayout, Words: d.ArgPtrs,
		ArenaBytes: table.FromPointer(d.VAllocSize), InputBytes: table.FromPointer(d.DeviceMemorySize),
		Teams: launchSize(d.NumTeams, d.NumTeamsClause), Threads: launchSize(d.NumThreads, d.ThreadLimitClause),
		SharedMemory: table.FromPointer(d.SharedMemorySize), LoopTripCount: table.FromPointer(d.LoopTripCount),
	}
	for i, offset := range d.ArgOffsets {
		row.Words[i] += offset
	}
	if base := cmp.Or(d.VAllocAddr, d.BumpAllocVAStart); base != nil {
		row.Base = table.Some(uint64(*base))
	}
	if d.VAllocAddr != nil {
		row.Layout = schema.NewLayout
	}
	// LLVM 18 to 22 write the last device initialised instead of the one used.
	if d.BumpAllocVAStart == nil {
		row.Device = table.FromPointer(d.DeviceID)
	}
	return row
}

func launchSize(used, clause *int64) table.Null[int64] {
	size := table.FromPointer(cmp.Or(used, clause))
	return table.If(size.V > 0, size.V)
}
