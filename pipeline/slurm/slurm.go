// Package slurm runs an analysis on a Slurm cluster, as an array of shards and a merge that follows it.
//
// The shards, the jobs' logs and their ids are kept in a work folder beside the
// result, so that submitting again redoes only what is missing.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/configs"
	"kernlens/pipeline"
)

// Options describe a run on a cluster.
type Options struct {
	// Settings reach every shard as they are; the nodes' environment does not change them.
	Settings configs.Settings
	// Output names the result folder. The work folder has the same name with ".shards" added.
	Output string
	// Shards is the number of parts.
	Shards int
	// AtOnce, if set, limits how many shards run at the same time.
	AtOnce int
	// Sbatch holds further arguments for sbatch, such as "--partition=batch". Both jobs get them.
	Sbatch []string
	// Binary is the kernlens command that the nodes run; by default, the one on the PATH here.
	Binary string
}

// Run is an analysis that is ready to be submitted.
type Run struct {
	// Plan is how the inputs divide at present.
	Plan *pipeline.Plan
	// Missing holds the shards that the work folder lacks, or has only from another plan.
	Missing []int

	options Options
	paths   []string
	// home is the folder to which the paths are relative.
	home string
	work workFolder
}

// Prepare lists the inputs and finds which shards are still to do. It changes nothing.
func Prepare(ctx context.Context, paths []string, options Options) (*Run, error) {
	switch {
	case options.Output == "":
		return nil, errors.New("a run on a cluster needs a result folder")
	case options.AtOnce < 0:
		return nil, fmt.Errorf("the limit on shards at once is %d, and cannot be negative", options.AtOnce)
	}
	if err := checkSbatchArguments(options.Sbatch); err != nil {
		return nil, err
	}
	binary, err := exec.LookPath(cmp.Or(options.Binary, "kernlens"))
	if err != nil {
		return nil, err
	}
	r := &Run{options: options, paths: paths}
	r.options.Binary = binary
	if r.home, err = os.Getwd(); err != nil {
		return nil, err
	}
	if r.options.Output, err = filepath.Abs(options.Output); err != nil {
		return nil, err
	}
	r.work = workFolder(r.options.Output + workSuffix)
	if err := cmp.Or(pipeline.CheckOutput(r.options.Output), r.work.check()); err != nil {
		return nil, err
	}
	if r.Plan, err = pipeline.PlanShards(ctx, paths, options.Shards, options.Settings); err != nil {
		return nil, err
	}
	if slices.Max(r.Plan.Bytes) == 0 && !r.waits() {
		return nil, fmt.Errorf("there is no data to analyse in %s", strings.Join(paths, ", "))
	}
	r.options.Settings.Run = r.Plan.Run
	r.findMissing()
	return r, nil
}

// waits reports that the jobs start later, say after a job that captures, and may find other inputs than those seen now.
func (r *Run) waits() bool { return slices.ContainsFunc(r.options.Sbatch, delaysStart) }

func (r *Run) findMissing() {
	r.Missing = nil
	redoAll := r.waits()
	for i := range r.options.Shards {
		if redoAll || !r.Plan.Done(i, r.work.shard(i)) {
			r.Missing = append(r.Missing, i)
		}
	}
}

// Submit queues the missing shards and the merge. If the same run is in the
// queue already, it returns those jobs instead; if another is, it fails.
func (r *Run) Submit(ctx context.Context) (*Jobs, error) {
	unlock, err := r.work.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if earlier, err := r.queuedJobs(ctx); earlier != nil || err != nil {
		return earlier, err
	}
	// The earlier jobs may have finished some shards since Prepare.
	r.findMissing()
	if err := r.work.clear(r.work.obsolete(r.options.Shards, r.Missing)); err != nil {
		return nil, err
	}
	jobs := &Jobs{Plan: r.Plan.Digest, work: r.work, output: r.options.Output}
	if err := r.queue(ctx, jobs); err != nil {
		return nil, errors.Join(err, jobs.cancel(ctx))
	}
	return jobs, nil
}

func (r *Run) queue(ctx context.Context, jobs *Jobs) (err error) {
	if len(r.Missing) > 0 {
		if jobs.Array, jobs.Cluster, err = sbatch(ctx, r.arrayJob()); err != nil {
			return err
		}
		if err := r.work.save(jobs); err != nil {
			return err
		}
	}
	merge := r.mergeJob()
	if jobs.Array != "" {
		merge.arguments = append(merge.arguments, afterArray+jobs.Array)
	}
	id, cluster, err := sbatch(ctx, merge)
	if err != nil {
		return err
	}
	jobs.Merge, jobs.Cluster = id, cluster
	return cmp.Or(r.work.save(jobs), ctx.Err())
}

// queuedJobs returns the jobs of an earlier Submit, if they will still give this run's result.
func (r *Run) queuedJobs(ctx context.Context) (*Jobs, error) {
	// Once the merge has ended, its id may come to be another job's.
	if _, err := os.Stat(r.work.exitFile()); err == nil {
		return nil, nil
	}
	earlier, err := r.work.load()
	if err != nil {
		return nil, err
	}
	queued, err := earlier.queued(ctx)
	switch {
	case err != nil || len(queued) == 0:
		return nil, err
	case earlier.Plan != r.Plan.Digest:
		return nil, fmt.Errorf("a run with other inputs, settings or shards is still queued for %s; wait for it, or run: %s",
			r.options.Output, earlier.cancelCommand())
	case !queued[earlier.Merge]:
		return nil, fmt.Errorf("shards for %s are still queued, with no merge to follow; wait for them, or run: %s",
			r.options.Output, earlier.cancelCommand())
	}
	earlier.AlreadyQueued, earlier.work, earlier.output = true, r.work, r.options.Output
	return earlier, nil
}

// WriteScript writes a shell script that holds the jobs' scripts, and submits them when it is run.
func (r *Run) WriteScript(w io.Writer) error {
	_, err := io.WriteString(w, r.submitScript())
	return err
}
