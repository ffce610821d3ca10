package trace

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// entry is JSON on its way out.
type entry []byte

func (b *entry) key(name string) { *b = append(append(append(*b, `,"`...), name...), `":`...) }

func (b *entry) text(key, value string) {
	if value != "" {
		b.key(key)
		*b, _ = jsontext.AppendQuote(*b, value) // it repairs the invalid UTF-8 that it reports
	}
}

func (b *entry) number(key string, n table.Null[int64]) {
	if n.Valid {
		b.key(key)
		*b = strconv.AppendInt(*b, n.V, 10)
	}
}

// hex writes a string, as a viewer would round so large a number.
func (b *entry) hex(key string, n table.Null[uint64]) {
	if n.Valid {
		b.key(key)
		*b = append(strconv.AppendUint(append(*b, `"0x`...), n.V, 16), '"')
	}
}

func (b *entry) microseconds(key string, ns int64) {
	b.number(key, table.Some(ns/1000))
	if ns %= 1000; ns > 0 {
		*b = append(*b, '.', byte('0'+ns/100), byte('0'+ns/10%10), byte('0'+ns%10))
	}
}

func (b *entry) open(phase, name string, pid, tid int64) {
	*b = append(append(append(*b, "\n{\"ph\":\""...), phase...), '"')
	b.text("name", name)
	b.number("pid", table.Some(pid))
	b.number("tid", table.Some(tid))
}

// name writes the metadata that names a process or a track.
func (b *entry) name(of string, pid, tid int64, name string) {
	b.open("M", of, pid, tid)
	*b, _ = jsontext.AppendQuote(append(*b, `,"args":{"name":`...), name)
	*b = append(*b, "}}"...)
}

func (b *entry) event(e *schema.Event, phase string, pid, tid int64, s span) {
	b.open(phase, title(e), pid, tid)
	b.text("cat", string(e.Kind))
	if b.microseconds("ts", s.begin); phase == "X" {
		b.microseconds("dur", s.end-s.begin)
	}
	*b = strconv.AppendInt(append(*b, `,"args":{"line":`...), e.Line, 10)
	b.number("bytes", e.Bytes)
	b.text("variable", e.Variable)
	b.text("place", e.Place)
	b.text("kernel", e.Kernel)
	b.number("teams", e.Teams)
	b.number("peer_device", e.PeerDevice)
	b.hex("host_address", e.HostAddress)
	b.hex("device_address", e.DeviceAddress)
	b.hex("code", e.Code)
	b.hex("region_id", e.RegionID)
	b.hex("hash", e.Hash)
	*b = append(*b, "}}"...)
}
