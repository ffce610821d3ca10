package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// reservedOptions would break the link between the shards and the merge.
var reservedOptions = []string{"--array", "-a", "--wait", "-W", "--wrap", "--test-only"}

// reservedVariables would do the same, or hide jobs that are in the queue.
var reservedVariables = []string{"SBATCH_ARRAY_INX=", "SBATCH_WAIT=", "SQUEUE_", "SCANCEL_"}

func checkSbatchArguments(arguments []string) error {
	mayBeValue := false
	for _, argument := range arguments {
		name, _, hasValue := strings.Cut(argument, "=")
		isOption := len(argument) > 1 && argument[0] == '-' && argument != "--"
		if isOption && argument[1] != '-' {
			name, hasValue = argument[:2], len(argument) > 2
		}
		switch {
		case !isOption && !mayBeValue:
			return fmt.Errorf("%q is not an option for sbatch", argument)
		case isOption && slices.Contains(reservedOptions, name):
			return fmt.Errorf("%s cannot be passed to sbatch, as kernlens arranges the jobs itself", name)
		}
		mayBeValue = isOption && !hasValue
	}
	return nil
}

// delaysStart knows --dependency and --begin, which sbatch lets one shorten.
func delaysStart(argument string) bool {
	return slices.ContainsFunc([]string{"--dep", "-d", "--beg", "-b"}, func(start string) bool { return strings.HasPrefix(argument, start) })
}

// call runs one of Slurm's commands, and returns what it printed.
func call(ctx context.Context, stdin, command string, arguments ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command, arguments...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(reservedVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && stderr.Len() > 0:
		return "", fmt.Errorf("%s failed: %s", command, strings.TrimSpace(stderr.String()))
	case err != nil:
		return "", fmt.Errorf("cannot run %s: %w", command, err)
	}
	return string(stdout), nil
}

// submitted finds the job's id among whatever a site's wrapper prints.
var submitted = regexp.MustCompile(`(?m)^(\d+)(?:;(\S+))?$`)

// sbatch is not interrupted, since that could leave a job whose id nobody knows.
func sbatch(ctx context.Context, j job) (id, cluster string, err error) {
	output, err := call(context.WithoutCancel(ctx), j.script, "sbatch", j.arguments...)
	if err != nil {
		return "", "", err
	}
	match := submitted.FindStringSubmatch(output)
	if match == nil {
		return "", "", fmt.Errorf("sbatch gave no job id: %q", output)
	}
	return match[1], match[2], nil
}
