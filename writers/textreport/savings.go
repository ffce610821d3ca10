package textreport

import (
	"fmt"
	"strings"

	"kernlens/internal/schema"
)

// argumentTotals adds up what elimination saves, over all the SYCL kernels of a run.
type argumentTotals struct {
	kernels, twins, near, variants int64
	// The arguments of the kernels whose dead ones are known, and the bytes of those whose sizes are too.
	withArguments, arguments, deadArguments int64
	withBytes, bytes, deadBytes, inferred   int64

	// overLaunches counts twins too, since each launch in a dump is of one kernel or the other.
	overLaunches saving
	byKernel     map[launchedKernel]saving
}

type launchedKernel struct{ source, key string }

// saving is what elimination spared some launches.
type saving struct {
	launches, arguments, bytes int64
	bytesUnknown               bool
}

func (s saving) plus(k *schema.Kernel) saving {
	return saving{s.launches + k.CountedLaunches.V, s.arguments + k.SavedArgs.V, s.bytes + k.SavedBytes.V, s.bytesUnknown || !k.SavedBytes.Valid}
}

func (s saving) String() string {
	if s.bytesUnknown {
		return counted(s.arguments, "argument")
	}
	return counted(s.arguments, "argument") + " and " + counted(s.bytes, "byte")
}

func (t *argumentTotals) addLaunches(k *schema.Kernel) {
	if k.SavedArgs.Valid {
		key := launchedKernel{k.ArgumentSource, k.KernelKey}
		t.overLaunches, t.byKernel[key] = t.overLaunches.plus(k), t.byKernel[key].plus(k)
	}
}

func (t *argumentTotals) add(k schema.KernelArguments) {
	if t.near += int64(count(k.IsNearLimit())); k.IsTwin {
		t.twins++
		return
	}
	t.kernels, t.variants = t.kernels+1, t.variants+int64(count(k.Variant > 0))
	if k.DeadArgs.Valid && k.TotalArgs.Valid {
		t.withArguments, t.arguments, t.deadArguments = t.withArguments+1, t.arguments+k.TotalArgs.V, t.deadArguments+k.DeadArgs.V
	}
	if k.DeadBytes.Valid {
		t.withBytes, t.bytes, t.deadBytes = t.withBytes+1, t.bytes+k.TotalBytes.V, t.deadBytes+k.DeadBytes.V
		t.inferred += int64(count(k.SizesFrom == schema.FromSignatures))
	}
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
	if saved := t.overLaunches; saved.launches > 0 {
		sentences = append(sentences, "Removed over the "+launchCount(saved.launches)+" in counter dumps: "+saved.String()+".")
	}
	if t.twins > 0 {
		sentences = append(sentences, "Range-rounding twins, which these totals leave out: "+number(t.twins))
	}
	if t.variants > 0 {
		sentences = append(sentences, "Further builds of a kernel in its folder, which these totals include: "+number(t.variants))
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

func launchCount(n int64) string { return number(n) + " launch" + strings.Repeat("es", count(n != 1)) }
