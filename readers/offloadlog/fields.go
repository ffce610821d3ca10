package offloadlog

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"kernlens/internal/textfile"
)

// key is the meaning of a KEY=VALUE field, whatever a printer calls it.
type key uint8

const (
	ignored key = iota
	kindKey
	endpointKey
	optypeKey
	deviceKey
	srcDeviceKey
	regionKey
	slotKey
	operationKey
	operationInSlotKey
	srcKey
	destKey
	bytesKey
	teamsKey
	grantedKey
	codeKey
	timeKey
	endTimeKey
	threadKey
	hashKey
	keyCount
)

var keys = map[string]key{
	"kind=": kindKey, "endpoint=": endpointKey, "optype=": optypeKey,
	"device_num=": deviceKey, "device=": deviceKey, "dest_device_num=": deviceKey, "dest_device=": deviceKey,
	"src_device_num=": srcDeviceKey, "src_device=": srcDeviceKey,
	"target_id=": regionKey, "target_data=": slotKey, "host_op_id=": operationKey,
	"src=": srcKey, "src_addr=": srcKey, "dest=": destKey, "dest_addr=": destKey, "bytes=": bytesKey,
	"req_num_teams=": teamsKey, "requested_num_teams=": teamsKey, "granted_num_teams=": grantedKey,
	"code=": codeKey, "codeptr=": codeKey,
	"t=": timeKey, "time=": timeKey, "end_time=": endTimeKey, "tid=": threadKey, "thread_id=": threadKey, "hash=": hashKey,
}

// bracketed gives the meaning of the "(VALUE)" that follows a slot's address.
var bracketed = [keyCount]key{slotKey: regionKey, operationKey: operationInSlotKey}

type keySet uint32

func setOf(members ...key) (set keySet) {
	for _, k := range members {
		set |= 1 << k
	}
	return set
}

// field is one word of a line, with the blanks after it.
type field struct {
	key               key
	keyLength, length int
}

// fields holds the values of the line parsed last. A line mostly repeats the
// last one of its kind, so only the words that differ are parsed again.
type fields struct {
	text    []byte
	layout  []field
	present keySet
	values  [keyCount]uint64
}

func (f *fields) has(k key) bool { return f.present&(1<<k) != 0 }

// parse reports whether every known key occurs at most once and has a valid value. It keeps text until the next call.
func (f *fields) parse(text []byte) bool {
	if f.update(text) || f.parseAll(text) {
		f.text = text
		return true
	}
	f.layout = f.layout[:0]
	return false
}

func (f *fields) parseAll(text []byte) bool {
	f.layout, f.present, f.values = f.layout[:0], 0, [keyCount]uint64{}
	for previous := ignored; len(text) > 0; {
		next := field{keyLength: bytes.IndexByte(text[:wordLength(text)], '=') + 1}
		if next.key = keys[string(text[:next.keyLength])]; text[0] == '(' && bracketed[previous] != ignored {
			next.key, next.keyLength = bracketed[previous], 1
		}
		if next.key != ignored && f.has(next.key) || !f.read(&next, text) {
			return false
		}
		f.layout, f.present = append(f.layout, next), f.present|1<<next.key
		text, previous = text[next.length:], next.key
	}
	return true
}

// update fails if the line's keys are not those of the last.
func (f *fields) update(text []byte) bool {
	last := f.text
	same := commonPrefix(text, last)
	for i := range f.layout {
		next := &f.layout[i]
		// The byte after a field shows that its value and its blanks go no further.
		if n := next.length; same > n || same == n && n == len(text) && n == len(last) {
			text, last, same = text[n:], last[n:], same-n
			continue
		}
		last = last[next.length:]
		if same < next.keyLength || next.keyLength == 0 || !f.read(next, text) {
			return false
		}
		text = text[next.length:]
		same = commonPrefix(text, last)
	}
	return len(text) == 0 && len(f.layout) > 0
}

func commonPrefix(a, b []byte) int {
	n, same := min(len(a), len(b)), 0
	for ; same+8 <= n; same += 8 {
		if difference := binary.LittleEndian.Uint64(a[same:]) ^ binary.LittleEndian.Uint64(b[same:]); difference != 0 {
			return same + bits.TrailingZeros64(difference)/8
		}
	}
	for same < n && a[same] == b[same] {
		same++
	}
	return same
}

func wordLength(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		if blanks := (word - (' '+1)*ones) &^ word & highs; blanks != 0 {
			return n + bits.TrailingZeros64(blanks)/8
		}
	}
	for n < len(text) && text[n] > ' ' {
		n++
	}
	return n
}

// read takes the value of the field with which text starts, and sets the field's length.
func (f *fields) read(at *field, text []byte) (valid bool) {
	end := at.keyLength + wordLength(text[at.keyLength:])
	word := text[at.keyLength:end]
	for end < len(text) && text[end] <= ' ' {
		end++
	}
	if at.length = end; at.key == ignored {
		return true
	}
	if at.keyLength == 1 {
		if word, valid = bytes.CutSuffix(word, []byte(")")); !valid {
			return false
		}
	}
	f.values[at.key], valid = value(at.key, word)
	return valid
}

// names lists each enumeration's names by number.
var names = [keyCount][]string{
	endpointKey: {1: "ompt_scope_begin", "ompt_scope_end", "ompt_scope_beginend"},
	kindKey: {
		1: "ompt_target", "ompt_target_enter_data", "ompt_target_exit_data", "ompt_target_update",
		9: "ompt_target_nowait", "ompt_target_enter_data_nowait", "ompt_target_exit_data_nowait", "ompt_target_update_nowait",
	},
	optypeKey: {
		1: "ompt_target_data_alloc", "ompt_target_data_transfer_to_device", "ompt_target_data_transfer_from_device", "ompt_target_data_delete",
		"ompt_target_data_associate", "ompt_target_data_disassociate", "ompt_target_data_transfer", "ompt_target_data_memset", "ompt_target_data_transfer_rect",
		17: "ompt_target_data_alloc_async", "ompt_target_data_transfer_to_device_async", "ompt_target_data_transfer_from_device_async",
		"ompt_target_data_delete_async",
		23: "ompt_target_data_transfer_async", "ompt_target_data_memset_async", "ompt_target_data_transfer_rect_async",
	},
}

// value returns a device number as its two's complement.
func value(k key, word []byte) (uint64, bool) {
	switch {
	case len(word) == 0:
		// One version of LLVM's table of names has none for ompt_target_nowait.
		return 9, k == kindKey
	case len(word) > 2 && word[0] == '0' && word[1] == 'x':
		return hexadecimal(word[2:])
	case k == hashKey:
		return hexadecimal(word)
	case word[0] == '-':
		n, valid := textfile.Decimal(word[1:])
		return -n, valid && n <= math.MaxInt32 && (k == deviceKey || k == srcDeviceKey || k == teamsKey)
	case word[0] == 'o':
		n := slices.Index(names[k], string(word))
		return uint64(n), n > 0
	case word[0] == '(':
		return 0, string(word) == "(nil)"
	}
	return textfile.Decimal(word)
}

const notADigit = 0xff

var hexDigits = func() (digits [256]byte) {
	for c := range digits {
		digits[c] = notADigit
	}
	for n := range byte(16) {
		digits["0123456789abcdef"[n]], digits["0123456789ABCDEF"[n]] = n, n
	}
	return digits
}()

func hexadecimal(word []byte) (n uint64, valid bool) {
	var all byte
	for _, c := range word {
		digit := hexDigits[c]
		n, all = n<<4|uint64(digit), all|digit
	}
	return n, all != notADigit && len(word) <= 16
}
