package bottleneck

import (
	"slices"
	"strings"

	"kernlens/internal/schema"
)

// dataflow is which registers each instruction reads and writes, as far as its text shows.
//
// It knows the habits of assembly languages and not each instruction, and it misses flags and
// implicit operands. So a chain found in it is evidence only where it fits the simulated cycles.
type dataflow struct {
	// names has one name for all the widths of a register, and spellings the one that is written to.
	names, spellings []string
	steps            []step
	// late is how many more cycles an instruction is taken to need before it reads its accumulator,
	// or the operands beside a vector load. Models differ in it, and mayBeLate says that it matters here.
	late      float64
	mayBeLate bool
}

type step struct {
	reads, writes []access
	// mayBypass is set if a model may make it faster than its latency says, as by forwarding an accumulator or renaming a move.
	mayBypass bool
}

// access is the use of a register, some cycles after its instruction starts.
type access struct {
	register int
	cycle    float64
}

// memory stands as one register for all of it, in a run whose loads and stores may alias.
const memory = 0

// loadCycles is roughly how long an x86 instruction takes to fetch its memory operand, before it needs the others.
const loadCycles = 4

// dialect is a family of assembly languages.
type dialect int

const (
	// loadStore is AArch64, RISC-V and their like: the result comes first and is seldom read.
	loadStore dialect = iota
	att
	intel
)

func dialectOf(body []schema.RegionInstruction) dialect {
	for i := range body {
		for word := range strings.FieldsFuncSeq(body[i].Assembly, isSeparator) {
			if name, marked := strings.CutPrefix(word, "%"); isX86Register(name) && marked {
				return att
			} else if isX86Register(name) {
				return intel
			}
		}
	}
	return loadStore
}

func isX86Register(name string) bool {
	return len(name) > 3 && name[1:3] == "mm" || len(name) == 3 && (name[0] == 'r' || name[0] == 'e') && slices.Contains(x86Registers, name[1:])
}

var x86Registers = []string{"ax", "bx", "cx", "dx", "si", "di", "bp", "sp"}

func isSeparator(c rune) bool {
	return (c < 'a' || c > 'z') && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && c != '%' && c != '.' && c != '_'
}

func newDataflow(body []schema.RegionInstruction, mayAlias bool, late float64) *dataflow {
	f, d := &dataflow{names: []string{memory: "memory"}, spellings: []string{memory: ""}, steps: make([]step, len(body)), late: late}, dialectOf(body)
	for i := range body {
		row, s := &body[i], &f.steps[i]
		if *s = f.parse(row, d); mayAlias && (row.MayLoad.V || row.MayStore.V) {
			s.reads = append(s.reads, access{memory, 0})
		}
		if mayAlias && row.MayStore.V {
			s.writes = append(s.writes, access{memory, float64(row.Latency.V)})
		}
	}
	return f
}

func cutMnemonic(assembly string) (mnemonic, operands string) {
	if end := strings.IndexAny(assembly, " \t"); end >= 0 {
		return assembly[:end], assembly[end:]
	}
	return assembly, ""
}

// lateness returns when an instruction reads the operands that are no address, and when its accumulator.
func (f *dataflow) lateness(row *schema.RegionInstruction, mnemonic string, d dialect) (afterLoad, accumulated float64) {
	switch {
	case d == loadStore && (accumulates(mnemonic) || addsLastOperand(mnemonic)):
		accumulated, f.mayBeLate = f.late, true
	case d != loadStore && row.MayLoad.V && strings.Contains(row.Assembly, "mm"):
		afterLoad, f.mayBeLate = loadCycles+f.late, true
	case d != loadStore && row.MayLoad.V:
		afterLoad = loadCycles
	}
	latest := float64(max(row.Latency.V-1, 0))
	return min(afterLoad, latest), min(afterLoad+accumulated, latest)
}

func (f *dataflow) parse(row *schema.RegionInstruction, d dialect) step {
	mnemonic, text := cutMnemonic(row.Assembly)
	latency := float64(row.Latency.V)
	afterLoad, accumulated := f.lateness(row, mnemonic, d)
	s := step{mayBypass: afterLoad > 0 || accumulates(mnemonic) || addsLastOperand(mnemonic) || hasAnyPrefix(mnemonic, "mov", "vmov")}
	operands := splitOperands(text)
	if d == att {
		slices.Reverse(operands)
	}
	results := countResults(mnemonic, row, d)
	for i, operand := range operands {
		isAddress := operand[0] == '[' || strings.Contains(operand, "(") || d == intel && strings.Contains(operand, "[")
		switch {
		// AArch64 writes an address back in [x1, #8]! and [x1], #8, without waiting for memory.
		case d == loadStore && operand[0] == '[' && (strings.HasSuffix(operand, "!") || i+1 < len(operands)):
			f.read(&s, operand, d, 0)
			f.write(&s, operand, d, min(latency, 1))
		case isAddress:
			f.read(&s, operand, d, 0)
		case i < results:
			f.read(&s, f.write(&s, operand, d, latency), d, afterLoad)
		case i == len(operands)-1 && addsLastOperand(mnemonic):
			f.read(&s, operand, d, accumulated)
		default:
			f.read(&s, operand, d, afterLoad)
		}
	}
	switch {
	case clears(mnemonic, operands):
		s.reads = nil
	case accumulates(mnemonic) || d != loadStore && x86ReadsResult(mnemonic, len(operands)):
		for _, write := range s.writes {
			s.reads = append(s.reads, access{write.register, accumulated})
		}
	}
	return s
}

func (f *dataflow) read(s *step, operand string, d dialect, cycle float64) {
	for word := range strings.FieldsFuncSeq(operand, isSeparator) {
		if register := f.register(word, d); register >= 0 {
			s.reads = append(s.reads, access{register, cycle})
		}
	}
}

// write enters an operand's first register, and returns the rest, whose registers are masks and indices.
func (f *dataflow) write(s *step, operand string, d dialect, cycle float64) (rest string) {
	for word := range strings.FieldsFuncSeq(operand, isSeparator) {
		if register := f.register(word, d); register >= 0 {
			s.writes, f.spellings[register] = append(s.writes, access{register, cycle}), spelling(word)
			_, rest, _ = strings.Cut(operand, word)
			break
		}
	}
	return rest
}

// splitOperands splits at the commas outside brackets.
func splitOperands(text string) (operands []string) {
	depth, start := 0, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == ',' && depth == 0:
			if operand := strings.TrimSpace(text[start:i]); operand != "" {
				operands = append(operands, operand)
			}
			start = i + 1
		case text[i] == '(' || text[i] == '[' || text[i] == '{':
			depth++
		case text[i] == ')' || text[i] == ']' || text[i] == '}':
			depth--
		}
	}
	return operands
}

// spelling drops the arrangement from v0.4s.
func spelling(word string) string {
	name, _, _ := strings.Cut(word, ".")
	return name
}

// register numbers the register that a word names, or returns -1.
func (f *dataflow) register(word string, d dialect) int {
	const maxRegisters = 256
	name := canonical(strings.TrimPrefix(spelling(word), "%"), d)
	at := slices.Index(f.names, name)
	if at < 0 && name != "" && len(f.names) < maxRegisters {
		at, f.names, f.spellings = len(f.names), append(f.names, name), append(f.spellings, spelling(word))
	}
	return at
}

// canonical gives all the widths of a register one name. It is empty for a word that is no register.
func canonical(word string, d dialect) string {
	digits := strings.IndexAny(word, "0123456789")
	switch {
	case digits == 0 || word == "":
		return ""
	case d == loadStore && digits < 0:
		return ""
	case d == loadStore && digits == 1 && word[0] == 'w':
		return "x" + word[1:]
	case d == loadStore && digits == 1 && strings.IndexByte("bhdqz", word[0]) >= 0:
		return "v" + word[1:]
	case d == loadStore:
		return word
	case isX86Register(word):
		return word[1:]
	case digits > 0:
		return strings.TrimRight(word, "dwb")
	case slices.Contains(x86Registers, word):
		return word
	case len(word) == 2 && word[1] == 'l':
		return word[:1] + "x"
	}
	return ""
}

func hasAnyPrefix(mnemonic string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(mnemonic, prefix) })
}

// countResults returns how many operands are written.
func countResults(mnemonic string, row *schema.RegionInstruction, d dialect) int {
	switch sse := strings.TrimPrefix(mnemonic, "v"); {
	case d != loadStore && hasAnyPrefix(sse, "cmpeq", "cmplt", "cmple", "cmpn"):
		return 1
	case d != loadStore && hasAnyPrefix(sse, "cmp", "test", "ptest", "ucomi", "comi", "j", "push", "bt"):
		return 0
	case d != loadStore:
		return 1
	case row.MayStore.V || hasAnyPrefix(mnemonic, "cmp", "cmn", "ccmp", "fcmp", "tst", "cb", "tbz", "tbnz", "beq", "bne", "blt", "bge", "ble", "bgt"):
		return 0
	case hasAnyPrefix(mnemonic, "ldp", "ldnp"):
		return 2
	}
	return 1
}

// accumulates reports whether an instruction adds to its result operand.
func accumulates(mnemonic string) bool {
	return hasAnyPrefix(mnemonic, "vfmadd", "vfmsub", "vfnm", "vpdp", "vpternlog", "vfmacc", "vmacc", "fmla", "fmls", "mla", "mls",
		"smlal", "umlal", "sdot", "udot", "bfdot", "xvmadd", "xsmadd")
}

func addsLastOperand(mnemonic string) bool { return hasAnyPrefix(mnemonic, "fmadd", "fmsub", "madd") }

// x86ReadsResult holds for the arithmetic from before AVX, which has no separate result operand, and for conversions that merge into theirs.
func x86ReadsResult(mnemonic string, operands int) bool {
	return operands <= 2 && !hasAnyPrefix(mnemonic, "v", "k", "mov", "lea", "cvt", "pmov", "pop", "set", "lzcnt", "tzcnt", "sqrtp", "pabs") ||
		hasAnyPrefix(mnemonic, "shuf", "palignr", "pinsr", "shld", "shrd", "cvtsi2s", "cvtss2sd", "cvtsd2ss")
}

// clears reports the idiom that zeroes a register without waiting for it.
func clears(mnemonic string, operands []string) bool {
	n := len(operands)
	return n >= 2 && operands[n-1] == operands[n-2] && (strings.Contains(mnemonic, "xor") || strings.Contains(mnemonic, "sub") || mnemonic == "eor")
}
