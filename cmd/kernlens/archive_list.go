package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"kernlens/pipeline/archive"
)

func (a *app) archiveListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list ARCHIVE",
		Short: "Show the campaigns, with their dates, sizes, verdicts and labels",
		Long:  "List shows the campaigns by date. SIZE is that of the files, and STORED is how much the archive grew by them.",
		Example: `  kernlens archive list /store/kernels
  kernlens archive list /store/kernels --format json`,
		Args: withUsage(cobra.ExactArgs(1)),
	}
	format := cmd.Flags().String("format", "text", "`FORMAT`: text or json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *format != "text" && *format != "json" {
			return usageError(cmd, fmt.Errorf("--format is %q, and must be text or json", *format))
		}
		campaigns, err := archive.List(args[0], archive.Observer{OnDamage: func(d archive.Damage) { a.tell(d.String()) }})
		if campaigns == nil {
			return err
		}
		if *format == "json" {
			return a.archiveError(errors.Join(err, json.NewEncoder(a.stdout).Encode(campaigns)))
		}
		return a.archiveError(errors.Join(err, a.printCampaigns(campaigns)))
	}
	return cmd
}

func (a *app) printCampaigns(campaigns []archive.Campaign) error {
	lines := []string{"NAME\tDATE (UTC)\tFILES\tSIZE\tSTORED\tVERDICTS\tLABELS"}
	var total archive.Campaign
	for _, c := range campaigns {
		lines = append(lines, strings.Join([]string{
			c.Name, c.Date.Format("2006-01-02 15:04"), humanize.Comma(c.Files), byteSize(c.Bytes), byteSize(c.StoredBytes),
			verdictsText(c.Verdicts), labelsText(c.Labels),
		}, "\t"))
		total.Files, total.Bytes, total.StoredBytes = total.Files+c.Files, total.Bytes+c.Bytes, total.StoredBytes+c.StoredBytes
	}
	lines = append(lines, fmt.Sprintf("\n%s: %s, stored in %s.\n",
		counted(len(campaigns), "campaign"), filesAndSize(total.Files, total.Bytes), byteSize(total.StoredBytes)))
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(table, strings.Join(lines, "\n"))
	return errors.Join(err, table.Flush())
}

func (a *app) printStored(verb string, c archive.Campaign) error {
	_, err := fmt.Fprintf(a.stdout, "%s %s: %s, in %s of new data. Verdicts: %s.\n",
		verb, c.Name, filesAndSize(c.Files, c.Bytes), byteSize(c.StoredBytes), verdictsText(c.Verdicts))
	return err
}

// verdictsText never says "pass": the counts show what was and was not compared.
func verdictsText(v *archive.Verdicts) string {
	if v == nil {
		return "nothing to analyse"
	}
	var parts []string
	for _, part := range []struct {
		count int64
		what  string
	}{
		{v.Diverged, "diverged"}, {v.NotComparable, "not comparable"}, {v.BelowMinimum, "below minimum"}, {v.Unproven, "unproven"},
		{v.OverLimit, "over the argument limit"}, {v.KnownFailures, "known to fail"}, {v.FilesFailed, "unreadable"},
		{v.NotReplayed, "not replayed"}, {v.WithinTolerance, "within tolerance"}, {v.Identical, "identical"},
	} {
		if part.count > 0 {
			parts = append(parts, humanize.Comma(part.count)+" "+part.what)
		}
	}
	text := cmp.Or(strings.Join(parts, ", "), "no replays")
	switch v.ExitCode {
	case 0:
		return text
	case 1:
		return "FAIL: " + text
	}
	return "INCOMPLETE: " + text
}

func labelsText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pair := key + "=" + labels[key]
		if strings.ContainsFunc(pair, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
			pair = strconv.Quote(pair)
		}
		pairs = append(pairs, pair)
	}
	return cmp.Or(strings.Join(pairs, " "), "-")
}

func byteSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func filesAndSize(files, bytes int64) string {
	return counted(int(files), "file") + ", " + byteSize(bytes)
}

func counted(n int, noun string) string { return english.Plural(n, noun, "") }
