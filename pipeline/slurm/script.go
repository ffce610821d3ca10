package slurm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// afterArray starts the merge however the shards end. With afterok, one crash would leave it pending for ever.
const afterArray = "--dependency=afterany:"

// job is one call of sbatch.
type job struct {
	arguments []string
	script    string
}

// arguments puts the user's after our defaults, which they thereby replace.
func (r *Run) arguments(name, log string, defaults ...string) []string {
	ours := []string{"--parsable", "--job-name=kernlens-" + name, "--output=" + r.logPattern(log), "--open-mode=append", "--kill-on-invalid-dep=yes"}
	return slices.Concat(ours, defaults, r.options.Sbatch)
}

// logPattern escapes the folder's name. A backslash anywhere turns Slurm's patterns off, and the shards then share a log.
func (r *Run) logPattern(name string) string {
	folder := r.work.logs()
	if strings.Contains(folder, `\`) {
		return strings.ReplaceAll(folder, `\`, `\\`) + "/" + strings.ReplaceAll(name, "%a", "all")
	}
	return strings.ReplaceAll(folder, "%", "%%") + "/" + name
}

func (r *Run) arrayJob() job {
	var defaults []string
	if jobs := r.options.Settings.Jobs; jobs > 0 {
		defaults = append(defaults, "--cpus-per-task="+strconv.Itoa(jobs))
	}
	array := "--array=" + ranges(r.Missing)
	if r.options.AtOnce > 0 {
		array += "%" + strconv.Itoa(r.options.AtOnce)
	}
	settings, _ := json.Marshal(r.options.Settings) // valid settings hold no number that JSON lacks
	// The count is written out, because an array of only the missing shards reports another.
	script := fmt.Sprintf(`#!/bin/sh
cd %s || exit 2
unset KERNLENS_CONFIG
%s analyze --shard "$SLURM_ARRAY_TASK_ID/%d" --stdin-settings -o %s"$SLURM_ARRAY_TASK_ID" -- %s <<'SETTINGS'
%s
SETTINGS
code=$?
# 1 and 3 are findings: the shard is complete, and the merge gives the verdict.
case $code in 1 | 3) exit 0 ;; *) exit $code ;; esac
`, quote(r.home), quote(r.options.Binary), r.options.Shards, quote(r.work.shardPrefix()), quote(r.paths...), settings)
	return job{append(r.arguments("shards", "shard-%a.log", defaults...), array), script}
}

func (r *Run) mergeJob() job {
	script := fmt.Sprintf(`#!/bin/sh
cd %s || exit 2
%s merge -o %s -- %s
code=$?
echo $code >%s
exit $code
`, quote(r.home), quote(r.options.Binary), quote(r.options.Output), quote(string(r.work)), quote(r.work.exitFile()))
	return job{r.arguments("merge", mergeLog), script}
}

// submitScript does what [Run.Submit] does, apart from looking at the queue.
func (r *Run) submitScript() string {
	var b strings.Builder
	fmt.Fprintf(&b, "#!/bin/sh\nset -e\narray=\nmkdir -p %s\ntouch %s\n", quote(r.work.logs()), quote(r.work.marker()))
	for _, path := range r.work.obsolete(r.options.Shards, r.Missing) {
		fmt.Fprintf(&b, "rm -rf %s\n", quote(path))
	}
	ids, _ := json.Marshal(Jobs{Array: "%s", Merge: "%s", Plan: r.Plan.Digest}) // it holds only strings
	dependency := ""
	if len(r.Missing) > 0 {
		array := r.arrayJob()
		fmt.Fprintf(&b, "\nsubmit() { sbatch %s; } %sarray=$(submit)\n", quote(array.arguments...), hereDocument(array.script))
		dependency = " " + afterArray + `"${array%;*}"`
	}
	merge := r.mergeJob()
	fmt.Fprintf(&b, "\nsubmit() { sbatch %s%s; } %smerge=$(submit)\n", quote(merge.arguments...), dependency, hereDocument(merge.script))
	fmt.Fprintf(&b, "\nprintf %s \"${array%%;*}\" \"${merge%%;*}\" >%s\n", quote(string(ids)+`\n`), quote(r.work.marker()))
	b.WriteString("echo \"${merge%;*}\"\n")
	return b.String()
}

// hereDocument ends with a word that no path in the script can be taken for.
func hereDocument(script string) string {
	end := "JOB"
	for strings.Contains(script, "\n"+end) {
		end += "_"
	}
	return "<<'" + end + "'\n" + script + end + "\n"
}

var plainWord = regexp.MustCompile(`^[\w%+,./:=@-]+$`)

// quote writes words so that a shell reads back exactly those.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// ranges writes ascending numbers as 0-3,7.
func ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		part := strconv.Itoa(numbers[0])
		if n > 1 {
			part += "-" + strconv.Itoa(numbers[n-1])
		}
		parts, numbers = append(parts, part), numbers[n:]
	}
	return strings.Join(parts, ",")
}
