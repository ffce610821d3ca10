package slurm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kernlens/pipeline"
)

// Polls of the queue start often, for short runs, and slow down to spare the controller.
const (
	firstPoll   = 250 * time.Millisecond
	slowestPoll = 30 * time.Second
	// patience is how long squeue may keep failing, as it does while a controller restarts.
	patience = 10 * time.Minute
)

// Jobs are what Slurm has accepted.
type Jobs struct {
	// Array is the id of the shards' job, and is empty if none was missing.
	Array string `json:"array,omitempty"`
	// Merge is the id of the job that writes the result. It ends with the exit code of the analysis.
	Merge string `json:"merge,omitempty"`
	// Cluster is set if the jobs went to a cluster that was named.
	Cluster string `json:"cluster,omitempty"`
	// Plan is the digest of the plan when they were submitted.
	Plan string `json:"plan"`
	// AlreadyQueued is set if an earlier call submitted them.
	AlreadyQueued bool `json:"-"`

	work   workFolder
	output string
}

// Logs returns the folder that gets the jobs' output.
func (j *Jobs) Logs() string { return j.work.logs() }

func (j *Jobs) ids() []string {
	return slices.DeleteFunc([]string{j.Array, j.Merge}, func(id string) bool { return id == "" })
}

func (j *Jobs) onCluster(arguments ...string) []string {
	if j.Cluster == "" {
		return arguments
	}
	return append([]string{"--clusters=" + j.Cluster}, arguments...)
}

func (j *Jobs) cancelCommand() string { return "scancel " + quote(j.onCluster(j.ids()...)...) }

func (j *Jobs) cancel(ctx context.Context) error {
	if len(j.ids()) == 0 {
		return nil
	}
	_, err := call(context.WithoutCancel(ctx), "", "scancel", j.onCluster(j.ids()...)...)
	return err
}

// queued returns the ids of the jobs that have not ended.
func (j *Jobs) queued(ctx context.Context) (map[string]bool, error) {
	queued := map[string]bool{}
	// Slurm answers for one job without sending the whole queue.
	for _, id := range j.ids() {
		output, err := call(ctx, "", "squeue", j.onCluster("--noheader", "--all", "--format=%F", "--jobs="+id)...)
		// It forgets a job some minutes after its end.
		if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
			return nil, err
		}
		if slices.Contains(strings.Fields(output), id) {
			queued[id] = true
		}
	}
	return queued, nil
}

// Wait returns the result once the jobs have ended, or says why there is none.
// If the context ends first, the jobs carry on.
func (j *Jobs) Wait(ctx context.Context) (*pipeline.Result, error) {
	started := time.Now()
	for answered := started; ; {
		queued, err := j.queued(ctx)
		switch {
		case err == nil && !queued[j.Merge]:
			return j.result(ctx)
		case err == nil:
			answered = time.Now()
		case time.Since(answered) > patience:
			return nil, fmt.Errorf("gave up waiting for job %s, which may still run: %w", j.Merge, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(min(firstPoll+time.Since(started)/10, slowestPoll)):
		}
	}
}

// result trusts the result folder only if this merge says that it wrote it, as an earlier one may be lying there.
func (j *Jobs) result(ctx context.Context) (*pipeline.Result, error) {
	code, _ := os.ReadFile(j.work.exitFile()) // absent if the merge was killed
	if slices.Contains([]string{"0", "1", "3"}, strings.TrimSpace(string(code))) {
		stored, err := pipeline.Open(j.output)
		if err != nil {
			return nil, err
		}
		return stored.Result(ctx)
	}
	log, _ := os.ReadFile(filepath.Join(j.Logs(), mergeLog)) // absent if it never started, or the user sent it elsewhere
	return nil, fmt.Errorf("job %s wrote no result\n%sThe logs are in %s. The same command will redo only what is missing", j.Merge, log, j.Logs())
}
