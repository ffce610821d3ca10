package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"kernlens/configs"
	"kernlens/pipeline/slurm"
)

func (a *app) slurmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slurm PATH... --shards N -o DIR [flags] [-- SBATCH_OPTION...]",
		Short: "Analyse on a Slurm cluster, as an array of shards and a merge",
		Long: `Slurm submits analyze as a job array of N shards, with a merge that follows it, and prints the
merge's job id. The shards and logs are kept in DIR.shards, so running it again redoes only the
shards that are missing. Whatever follows -- goes to sbatch.`,
		Example: `  kernlens slurm captures --shards 100 -o result --partition batch --account gpu --wait
  kernlens slurm captures --shards 100 -o result --jobs 16 -- --time=30 --mem=1G
  kernlens slurm captures --shards 100 -o result --print > submit.sh`,
	}
	var options slurm.Options
	flags := cmd.Flags()
	flags.StringVarP(&options.Output, "output", "o", "", "write the result folder to `DIR`")
	flags.IntVar(&options.Shards, "shards", 0, "divide the work into `N` shards")
	flags.IntVar(&options.AtOnce, "at-once", 0, "run at most `N` shards at the same time")
	sbatchFlags := []string{"partition", "account", "time"}
	for _, name := range sbatchFlags {
		flags.String(name, "", "passed to sbatch")
	}
	printOnly := flags.Bool("print", false, "print the scripts, and submit nothing")
	wait := flags.Bool("wait", false, "wait for the merge, print its report and exit with its code")
	configs.AddFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("print", "wait")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		for _, name := range sbatchFlags {
			if flag := flags.Lookup(name); flag.Changed {
				options.Sbatch = append(options.Sbatch, "--"+name+"="+flag.Value.String())
			}
		}
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args, options.Sbatch = args[:dash], append(options.Sbatch, args[dash:]...)
		}
		if len(args) == 0 || options.Output == "" || !flags.Changed("shards") {
			return usageError(cmd, errors.New("it needs a PATH, --shards and -o"))
		}
		if options.Settings, err = configs.FromFlags(flags); err != nil {
			return err
		}
		if options.Binary, err = os.Executable(); err != nil {
			return err
		}
		run, err := slurm.Prepare(cmd.Context(), args, options)
		if err != nil {
			return err
		}
		a.noteImbalance(run.Plan.Bytes)
		if *printOnly {
			return run.WriteScript(a.stdout)
		}
		return a.submit(cmd.Context(), run, *wait)
	}
	return cmd
}

// noteImbalance tells of a unit so large that more shards would not help.
func (a *app) noteImbalance(shardBytes []int64) {
	const worthTelling = 1 << 30
	var total int64
	for _, bytes := range shardBytes {
		total += bytes
	}
	if most := slices.Max(shardBytes); most > worthTelling && most > 2*total/int64(len(shardBytes)) {
		a.tell(fmt.Sprintf("shard %d has %.0f%% of the input, as neither a file nor a folder of recordings is divided",
			slices.Index(shardBytes, most), 100*float64(most)/float64(total)))
	}
}

func (a *app) submit(ctx context.Context, run *slurm.Run, wait bool) error {
	jobs, err := run.Submit(ctx)
	switch {
	case err != nil:
		return err
	case jobs.AlreadyQueued:
		a.tell(fmt.Sprintf("this run is queued already, with its merge as job %s; nothing was submitted", jobs.Merge))
	case jobs.Array == "":
		a.tell(fmt.Sprintf("every shard is done; submitted the merge as job %s", jobs.Merge))
	default:
		a.tell(fmt.Sprintf("submitted %d of %d shards as job %s, and the merge as job %s; the logs go to %s",
			len(run.Missing), len(run.Plan.Bytes), jobs.Array, jobs.Merge, jobs.Logs()))
	}
	if !wait {
		_, err := fmt.Fprintln(a.stdout, jobs.Merge)
		return err
	}
	result, err := jobs.Wait(ctx)
	if errors.Is(err, context.Canceled) {
		a.tell("the jobs carry on; the same command waits for them again")
	}
	if err != nil {
		return err
	}
	return a.present(result, result.ExitCode)
}
