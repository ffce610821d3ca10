// Package gtpin reads the output of GTPin's simdprof and simdprof_hlif tools, and checks every sum in it.
package gtpin

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signature is in the title of every such file.
const Signature = "kernels/BBLs"

const (
	title          = "Channels (SIMD operations) executed by kernels/BBLs"
	kernelsFooter  = "Total number of kernels"
	channelsFooter = "Total number of channels (SIMD operations)"
	channelStart   = "chan["
	batchBlocks    = 2048
	// A count this large suggests that GTPin's 32-bit arithmetic has wrapped.
	wrapSuspect = 1 << 31
)

type parser struct {
	schema.Dump
	lines *textfile.Lines
	emit  func(schema.Counts) error

	kernels []schema.ReadKernel
	blocks  []schema.ReadBlock
	// counts backs the blocks' channel counts.
	counts []uint64

	kernel     *kernel
	awaitsName bool
	// block is the last block while its channel rows are being read.
	block       *schema.ReadBlock
	blockLine   int64
	nextChannel uint64
	// bareBlock is the line of a block with a total and no channel rows, as only plain simdprof has.
	bareBlock int64

	ordinal int64
	// These are of the present title, since files may be joined end to end.
	inFile, sawKernelCount bool
	fileKernels, fileTotal uint64
}

type kernel struct {
	schema.ReadKernel
	firstBlock int
	total      uint64
}

// Read passes a dump's kernels to emit, each with its blocks. It fails only if emit does.
func Read(lines *textfile.Lines, emit func(schema.Counts) error) (schema.Dump, error) {
	p := parser{lines: lines, emit: emit}
	for lines.Next() {
		if p.exactChannelRow(lines.Whole()) {
			continue
		}
		switch line := lines.Raw(); {
		case len(line) == 0:
		case len(line) >= len(channelStart) && string(line[:len(channelStart)]) == channelStart && p.Format != "":
			p.channelRow(line[len(channelStart):])
		case p.kernel != nil && line[0] >= '0' && line[0] <= '9':
			p.blockRow(line)
		default:
			p.otherLine(lines.Bytes())
		}
		if p.kernel == nil && len(p.blocks)+len(p.kernels) >= batchBlocks {
			if err := p.flush(); err != nil {
				return p.Dump, err
			}
		}
	}
	p.Fail(lines.Err())
	p.cut()
	return p.Dump, p.flush()
}

func (p *parser) flush() error {
	counts := schema.Counts{Format: p.Format, Blocks: schema.ReadBlocks.Batch(p.blocks), Kernels: schema.ReadKernels.Batch(p.kernels)}
	p.blocks, p.kernels, p.counts = p.blocks[:0], p.kernels[:0], p.counts[:0]
	return p.emit(counts)
}

func (p *parser) fault(line int64, message string) {
	p.Fail(diag.AtLine(line, message))
	if p.kernel != nil {
		p.kernel.Complete = false
	}
}

// cut ends a file that has not reached its footer.
func (p *parser) cut() {
	if p.inFile {
		p.endBlock()
		p.fault(p.lines.Number(), "the dump is cut: it has no footer")
		p.endKernel()
	}
}

func (p *parser) otherLine(line []byte) {
	label, number, hasNumber := bytes.Cut(line, []byte(":"))
	label = bytes.TrimSpace(label)
	switch {
	case bytes.HasSuffix(line, []byte(title)):
		p.cut()
		p.Format = cmp.Or(p.Format, schema.GTPinPlain)
		p.inFile, p.sawKernelCount, p.fileKernels, p.fileTotal = true, false, 0, 0
	case !p.inFile && p.Format != "" && !p.lines.Terminated() && strings.HasPrefix(title, string(line)):
		p.fault(p.lines.Number(), "a further dump is cut in its title")
	case !p.inFile || line[0] == '=':
	case p.awaitsName:
		p.startKernel(string(line))
	case bytes.HasPrefix(line, []byte("----------")):
		p.requireNoKernel()
		p.awaitsName = true
	case hasNumber && string(label) == kernelsFooter:
		p.requireNoKernel()
		p.checkSum(number, p.fileKernels, "the footer's number of kernels")
		p.sawKernelCount = true
	case hasNumber && string(label) == channelsFooter:
		p.requireNoKernel()
		p.checkSum(number, p.fileTotal, "the footer's number of channels")
		if p.inFile = false; !p.sawKernelCount {
			p.fault(p.lines.Number(), "the footer has no number of kernels")
		}
	case p.kernel != nil:
		p.kernelLine(line)
	}
}

// kernelLine passes over what it does not know: a lost row shows in the sums.
func (p *parser) kernelLine(line []byte) {
	switch total, isTotal := bytes.CutPrefix(line, []byte("Total")); {
	case isTotal:
		p.endBlock()
		p.checkSum(total, p.kernel.total, "the kernel's total")
		p.endKernel()
	case string(line) == "No channels executed":
		if p.endBlock(); len(p.blocks) > p.kernel.firstBlock {
			p.fault(p.lines.Number(), "the kernel has blocks, yet is said to have executed no channels")
		}
		p.endKernel()
	}
}

func (p *parser) checkSum(printed []byte, sum uint64, what string) {
	if n, ok := textfile.Decimal(bytes.TrimSpace(printed)); !ok || n != sum {
		p.fault(p.lines.Number(), fmt.Sprintf("%s is %q, but the rows above give %d", what, bytes.TrimSpace(printed), sum))
	}
}

func (p *parser) requireNoKernel() {
	if p.kernel != nil {
		p.endBlock()
		p.fault(p.lines.Number(), "the kernel above has no Total line")
		p.endKernel()
	}
}

func (p *parser) startKernel(name string) {
	_, width := kernelname.ParseGTPin(name)
	id := schema.DumpKernel{Ordinal: p.ordinal, Name: name, Width: table.If(width > 0, int64(width))}
	p.kernel = &kernel{ReadKernel: schema.ReadKernel{DumpKernel: id, Complete: true}, firstBlock: len(p.blocks)}
	p.awaitsName, p.ordinal, p.fileKernels = false, p.ordinal+1, p.fileKernels+1
}

func (p *parser) endKernel() {
	if k := p.kernel; k != nil {
		p.fileTotal = p.add(p.fileTotal, k.total)
		for i := range p.blocks[k.firstBlock:] {
			p.blocks[k.firstBlock+i].Complete = k.Complete
		}
		p.kernels = append(p.kernels, k.ReadKernel)
	}
	p.kernel, p.awaitsName = nil, false
}

func (p *parser) add(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	if carry != 0 {
		p.fault(p.lines.Number(), "the counts add up to more than 64 bits")
	}
	return sum
}

func (p *parser) blockRow(line []byte) {
	const totalWidth = 20
	cells := slices.AppendSeq(make([][]byte, 0, 4), bytes.FieldsSeq(line))
	// A total that fills its column touches the tail id.
	if last := cells[len(cells)-1]; len(cells) == 3 && len(last) > totalWidth {
		cells = append(cells[:2], last[:len(last)-totalWidth], last[len(last)-totalWidth:])
	}
	var numbers [4]uint64
	whole := len(cells) == len(numbers) && p.lines.Terminated()
	for i := 0; whole && i < len(numbers); i++ {
		numbers[i], whole = textfile.Decimal(cells[i])
	}
	if !whole {
		return
	}
	p.endBlock()
	repeats := len(p.blocks) > p.kernel.firstBlock && numbers[0] <= uint64(p.blocks[len(p.blocks)-1].Block)
	if repeats || numbers[1] > numbers[2] || max(numbers[0], numbers[2]) > math.MaxUint32 {
		p.fault(p.lines.Number(), "this block's ids are out of order or out of range")
		return
	}
	p.blocks = append(p.blocks, schema.ReadBlock{DumpKernel: p.kernel.DumpKernel, BlockCounts: schema.BlockCounts{
		Block: int64(numbers[0]), Head: int64(numbers[1]), Tail: int64(numbers[2]), Channels: numbers[3],
	}})
	p.block, p.blockLine, p.nextChannel = &p.blocks[len(p.blocks)-1], p.lines.Number(), 0
	p.kernel.total = p.add(p.kernel.total, numbers[3])
}

// channelRow reads " 7]: 123".
func (p *parser) channelRow(rest []byte) {
	index, count, _ := bytes.Cut(rest, []byte("]:"))
	channel, isIndex := textfile.Decimal(bytes.TrimSpace(index))
	n, isCount := textfile.Decimal(bytes.TrimSpace(count))
	if !isIndex || !isCount || !p.setChannel(channel, n) {
		p.fault(p.lines.Number(), "this channel row is malformed or out of place")
	}
}

// rowStarts are the channel rows up to their counts, padded as GTPin pads them.
var rowStarts = func() (starts [schema.GTPinChannelCount]string) {
	for channel := range starts {
		starts[channel] = fmt.Sprintf("%80s%2d]: ", channelStart, channel)
	}
	return starts
}()

// exactChannelRow takes the line that nearly always comes next, without trimming or splitting it.
func (p *parser) exactChannelRow(line []byte) bool {
	start := rowStarts[p.nextChannel%schema.GTPinChannelCount]
	if len(line) <= len(start) || string(line[:len(start)]) != start {
		return false
	}
	n, ok := textfile.Decimal(line[len(start):])
	return ok && p.setChannel(p.nextChannel, n)
}

func (p *parser) setChannel(channel, n uint64) bool {
	if p.block == nil || channel < p.nextChannel || channel >= schema.GTPinChannelCount {
		return false
	}
	if p.block.ChannelCounts == nil {
		p.Format, p.block.ChannelCounts = schema.GTPinChannels, p.newCounts()
	}
	p.block.ChannelCounts[channel], p.nextChannel = n, channel+1
	p.kernel.MayWrap = p.kernel.MayWrap || n >= wrapSuspect
	return true
}

func (p *parser) newCounts() []uint64 {
	p.counts = append(p.counts, make([]uint64, schema.GTPinChannelCount)...)
	return p.counts[len(p.counts)-schema.GTPinChannelCount:]
}

func (p *parser) endBlock() {
	b := p.block
	if p.block = nil; b == nil {
		return
	}
	if p.Format == schema.GTPinPlain {
		if b.Channels > 0 {
			p.bareBlock = cmp.Or(p.bareBlock, p.blockLine)
		}
		return
	}
	if p.bareBlock != 0 {
		p.fault(p.bareBlock, "this block has no channel rows, though later ones do")
		p.bareBlock = 0
	}
	if b.ChannelCounts == nil {
		b.ChannelCounts = p.newCounts()
	}
	var sum uint64
	for _, n := range b.ChannelCounts {
		sum = p.add(sum, n)
	}
	if b.Sound = sum == b.Channels; !b.Sound {
		p.fault(p.blockLine, fmt.Sprintf("the block's total is %d, but its channel rows give %d", b.Channels, sum))
	}
}
