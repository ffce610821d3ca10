package textreport

import (
	"fmt"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// argumentTotals adds up what elimination saves, over all the SYCL kernels of a run.
type argumentTotals struct {
	kernels, twins, near int64
	// The arguments of the kernels whose dead ones are known, and the bytes of those whose sizes are too.
	withArguments, arguments, deadArguments int64
	withBytes, bytes, deadBytes, inferred   int64

	// These join a kernel's savings with its launches, which any input of the run may give.
	savings  map[string]perLaunch
	launches map[string]int64
}

type perLaunch struct {
	arguments, bytes table.Null[int64]
	// conflicting is set if builds of the kernel differ, since a dump does not say which one ran.
	conflicting bool
}

func newArgumentTotals() argumentTotals {
	return argumentTotals{savings: map[string]perLaunch{}, launches: map[string]int64{}}
}

func (t *argumentTotals) addLaunches(k schema.Efficiency) {
	if k.Launches.Valid && k.Complete {
		t.launches[strings.Clone(k.KernelKey)] += k.Launches.V
	}
}

func (t *argumentTotals) add(k schema.KernelArguments) {
	saves := perLaunch{arguments: k.DeadArgs, bytes: k.DeadBytes}
	if earlier, seen := t.savings[k.KernelKey]; seen && earlier != saves {
		saves.conflicting = true
	}
	t.savings[k.KernelKey] = saves
	if t.near += int64(count(isNearLimit(&k))); k.IsTwin {
		t.twins++
		return
	}
	t.kernels++
	if k.DeadArgs.Valid && k.TotalArgs.Valid {
		t.withArguments, t.arguments, t.deadArguments = t.withArguments+1, t.arguments+k.TotalArgs.V, t.deadArguments+k.DeadArgs.V
	}
	if k.DeadBytes.Valid {
		t.withBytes, t.bytes, t.deadBytes = t.withBytes+1, t.bytes+k.TotalBytes.V, t.deadBytes+k.DeadBytes.V
		t.inferred += int64(count(k.SizesFrom == schema.FromSignatures))
	}
}

// launchesOf returns 0 unless it is known which build was launched.
func (t *argumentTotals) launchesOf(key string) int64 {
	if saves := t.savings[key]; saves.conflicting || !saves.arguments.Valid {
		return 0
	}
	return t.launches[key]
}

func (t *argumentTotals) sentences() (sentences []string) {
	among := func(n int64) string {
		if n == t.kernels {
			return ""
		}
		return fmt.Sprintf(" (known for %s of %s)", number(n), counted(t.kernels, "kernel"))
	}
	if t.withArguments > 0 {
		text := fmt.Sprintf("Removed, at one launch of each kernel: %s of %s%s", number(t.deadArguments), counted(t.arguments, "argument"), among(t.withArguments))
		if t.withBytes > 0 {
			text += fmt.Sprintf(", and %s of %s%s", number(t.deadBytes), counted(t.bytes, "byte"), among(t.withBytes))
		}
		sentences = append(sentences, text+".")
	}
	if launches, text := t.overLaunches(); launches > 0 {
		sentences = append(sentences, "Removed over the "+launchCount(launches)+" in counter dumps: "+text+".")
	}
	if t.twins > 0 {
		sentences = append(sentences, "Range-rounding twins, which these totals leave out: "+number(t.twins))
	}
	if t.near > 0 {
		sentences = append(sentences, "Kernels within 10% of the limit: "+number(t.near))
	}
	switch {
	case t.withArguments < t.kernels && t.deadArguments == 0:
		sentences = append(sentences, "Masks are in the linked binary, or in the .prop files from -save-temps, of a build with -O2.")
	case t.withBytes < t.kernels || t.inferred > 0:
		sentences = append(sentences, "For exact sizes and for names, put the optimisation record (.opt.yaml) in the same folder.")
	}
	return sentences
}

// overLaunches counts twins too, since each launch in a dump is of one kernel or the other.
func (t *argumentTotals) overLaunches() (launches int64, text string) {
	arguments, bytes := int64(0), table.Some[int64](0)
	for key := range t.launches {
		if n, saves := t.launchesOf(key), t.savings[key]; n > 0 {
			launches, arguments = launches+n, arguments+n*saves.arguments.V
			bytes = table.If(bytes.Valid && (saves.bytes.Valid || saves.arguments.V == 0), bytes.V+n*saves.bytes.V)
		}
	}
	return launches, saving(arguments, bytes)
}

func saving(arguments int64, bytes table.Null[int64]) string {
	if !bytes.Valid {
		return counted(arguments, "argument")
	}
	return counted(arguments, "argument") + " and " + counted(bytes.V, "byte")
}

func launchCount(n int64) string { return number(n) + " launch" + strings.Repeat("es", count(n != 1)) }
