package capture

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Ranks is a set of MPI ranks.
type Ranks []RankRange

// RankRange holds the ranks from First to Last.
type RankRange struct{ First, Last int }

// ParseRanks reads a list such as "0,4-7".
func ParseRanks(list string) (Ranks, error) {
	var ranks Ranks
	for item := range strings.SplitSeq(list, ",") {
		firstText, lastText, isRange := strings.Cut(item, "-")
		if !isRange {
			lastText = firstText
		}
		first, firstOK := parseRank(firstText)
		last, lastOK := parseRank(lastText)
		if !firstOK || !lastOK || last < first {
			return nil, fmt.Errorf("%q is no rank or range of ranks; write a list such as 0,4-7", item)
		}
		ranks = append(ranks, RankRange{first, last})
	}
	return ranks, nil
}

func parseRank(text string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	return int(n), err == nil
}

// launchers are in order of trust: under mpirun in a Slurm job, Slurm's variables describe mpirun's daemon.
var launchers = []struct{ rank, size string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"PMIX_RANK", ""},
	{"PALS_RANKID", ""},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
	{slurmRank, "SLURM_STEP_NUM_TASKS"},
}

const slurmRank, rankFolderPrefix = "SLURM_PROCID", "rank-"

func isLauncher(program string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), ".")
	return slices.Contains([]string{"srun", "mpirun", "mpiexec", "orterun", "prterun", "aprun", "jsrun"}, name)
}

// process is this process's place in an MPI job, if it is in one.
type process struct {
	launched   bool
	rank, size int
	chosen     Ranks
}

func launchedProcess(chosen Ranks) (process, error) {
	for _, launcher := range launchers {
		text := os.Getenv(launcher.rank)
		if text == "" || launcher.rank == slurmRank && text == "0" && inSlurmScript() {
			continue
		}
		rank, ok := parseRank(text)
		if !ok {
			return process{}, fmt.Errorf("%s is %q, which is not a rank", launcher.rank, text)
		}
		size, ok := parseRank(os.Getenv(launcher.size))
		if !ok || size <= rank {
			size = math.MaxInt
		}
		if rank == 0 && len(chosen) > 0 && !slices.ContainsFunc(chosen, func(r RankRange) bool { return r.First < size }) {
			return process{}, fmt.Errorf("--ranks picks none of this job's ranks, which are 0 to %d", size-1)
		}
		return process{launched: true, rank: rank, size: size, chosen: chosen}, nil
	}
	if len(chosen) > 0 {
		return process{}, errors.New("--ranks needs a launcher such as srun or mpirun, and the environment gives no rank")
	}
	return process{}, nil
}

// inSlurmScript recognises a batch script or an interactive shell, which Slurm also numbers 0.
func inSlurmScript() bool {
	_, isTaskStep := parseRank(os.Getenv("SLURM_STEP_ID")) // the special steps are numbered from 2^32 down
	return os.Getenv("SLURM_JOB_ID") != "" && !isTaskStep
}

// rankVariablesBelow names the variables that a launcher would set, were the program to be or to start one.
func (p process) rankVariablesBelow(program string) (names []string) {
	if p.launched {
		return nil
	}
	for _, launcher := range launchers {
		// Under a script, a rank that we inherited may well be the script's own.
		if os.Getenv(launcher.rank) == "" || isLauncher(program) {
			names = append(names, launcher.rank)
		}
	}
	return names
}

func (p process) isCaptured() bool { return !p.launched || p.jobCaptures(p.rank) }

func (p process) jobCaptures(rank int) bool {
	holds := func(r RankRange) bool { return r.First <= rank && rank <= r.Last }
	return rank < p.size && (len(p.chosen) == 0 || slices.ContainsFunc(p.chosen, holds))
}

func (p process) folderName() string { return rankFolderPrefix + strconv.Itoa(p.rank) }

// jobWrites reports whether some rank of this job makes a folder of that name.
func (p process) jobWrites(name string) bool {
	digits, isRankFolder := strings.CutPrefix(name, rankFolderPrefix)
	rank, ok := parseRank(digits)
	return isRankFolder && ok && p.jobCaptures(rank)
}
