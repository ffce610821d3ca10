package pipeline_test

import (
	"path/filepath"
	"strings"
	"testing"

	"kernlens/configs"
	"kernlens/internal/schema"
)

// Each kernel has a time of its own, which shows what it was paired with.
func TestCompareMatchesKernels(t *testing.T) {
	type kernels = []nightKernel
	for name, c := range map[string]struct {
		base, next kernels
		exitCode   int64
		want       []string
		says       string
	}{
		"lines that moved onto one another": {
			kernels{{name: "f_l10", ns: 1}, {name: "f_l20", ns: 2}}, kernels{{name: "f_l30", ns: 4}, {name: "f_l20", ns: 3}},
			0, []string{"f:20 1>3 inconclusive", "f:30 2>4 inconclusive"}, "",
		},
		"a kernel more, on steady lines": {
			kernels{{name: "f_l10", ns: 1}}, kernels{{name: "f_l5", ns: 2}, {name: "f_l10", ns: 3}},
			0, []string{"f:10 1>3 inconclusive", "f:5 ->2 added"}, "1 added",
		},
		"a kernel more, and moved lines": {
			kernels{{name: "f_l10", ns: 1}, {name: "g_l1", ns: 9}}, kernels{{name: "f_l11", ns: 2}, {name: "f_l15", ns: 3}, {name: "g_l1", ns: 9}},
			0, []string{"f:10 1>- removed", "f:11 ->2 added", "f:15 ->3 added", "g:1 9>9 inconclusive"}, "it may be one of its function's",
		},
		"a verified kernel that may be among those not replayed": {
			kernels{{name: "f_l10", ns: 1}, {name: "g_l1", ns: 9}}, kernels{{name: "f_l11", ns: 2, replay: "none"}, {name: "f_l15", ns: 3}, {name: "g_l1", ns: 9}},
			3, []string{"f:10 1>- removed", "f:11 ->2 added", "f:15 ->3 added", "g:1 9>9 inconclusive"}, "INCOMPLETE",
		},
		"another function": {
			kernels{{name: "f_l10", ns: 1}, {name: "g_l1", ns: 9}}, kernels{{name: "h_l10", ns: 2}, {name: "g_l1", ns: 9}},
			0, []string{"f:10 1>- removed", "h:10 ->2 added", "g:1 9>9 inconclusive"}, "1 added, 1 removed",
		},
		"main at one line of several programs": {
			kernels{{folder: "a", name: "main_l16", ns: 1}, {folder: "b", name: "main_l16", ns: 2}},
			kernels{{folder: "b", name: "main_l16", ns: 3}, {folder: "c", name: "main_l16", ns: 4}},
			0, []string{"a/main:16 1>- removed", "b/main:16 2>3 inconclusive", "c/main:16 ->4 added"}, "main:16 in c",
		},
		"several launch sizes": {
			kernels{{name: "f_l1", teams: 2, ns: 1}, {name: "f_l1", teams: 4, ns: 2}}, kernels{{name: "f_l2", teams: 8, ns: 3}, {name: "f_l2", teams: 4, ns: 4}},
			0, []string{"f:1 1>- removed", "f:2 (4 teams x 1 threads) 2>4 inconclusive", "f:2 (8 teams x 1 threads) ->3 added"}, "",
		},
		"one launch size that changed": {
			kernels{{name: "f_l1", teams: 2, ns: 1}}, kernels{{name: "f_l1", teams: 4, ns: 2, replay: "wrong"}},
			1, []string{"f:1 1>2 inconclusive"}, "the runs differ: 2 teams x 1 threads and 4 teams x 1 threads",
		},
		"two devices": {
			kernels{{name: "f_l1", ns: 1}, {name: "f_l1", device: 1, ns: 2}}, kernels{{name: "f_l1", device: 1, ns: 3}, {name: "f_l1", ns: 4}},
			0, []string{"f:1 (device 0) 1>4 inconclusive", "f:1 (device 1) 2>3 inconclusive"}, "",
		},
		"another device": {
			kernels{{name: "f_l1", ns: 1}}, kernels{{name: "f_l1", device: 1, ns: 2}},
			0, []string{"f:1 1>2 inconclusive"}, "device: 0 -> 1",
		},
		"two devices, both renumbered": {
			kernels{{name: "f_l1", ns: 1}, {name: "f_l1", device: 1, ns: 2}, {name: "g_l1", ns: 9}},
			kernels{{name: "f_l1", device: 2, ns: 3}, {name: "f_l1", device: 3, ns: 4}, {name: "g_l1", ns: 9}},
			3, []string{
				"f:1 (device 0) 1>- inconclusive", "f:1 (device 1) 2>- inconclusive", "f:1 (device 2) ->3 inconclusive", "f:1 (device 3) ->4 inconclusive",
				"g:1 9>9 inconclusive",
			}, "the pairing is ambiguous",
		},
		"nothing in common": {
			kernels{{folder: "a", name: "f_l1", ns: 1}}, kernels{{name: "f_l1", ns: 2}},
			3, []string{"a/f:1 1>- removed", "f:1 ->2 added"}, "no figure in common",
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNights(t)
			n.compare(n.ofKernels(c.base...), n.ofKernels(c.next...)).exits(c.exitCode, c.says).shows("time_ns", c.want...)
		})
	}
}

func TestCompareKeepsSeveralPathsApart(t *testing.T) {
	n := newNights(t)
	night := func(a, b int) string {
		root := n.record(nightKernel{folder: "a", name: "main_l16", ns: a}, nightKernel{folder: "b", name: "main_l16", ns: b}).path
		return n.of(filepath.Join(root, "b"), filepath.Join(root, "a"))
	}
	n.compare(night(1, 2), night(3, 4)).shows("time_ns", "main:16 (a/) 1>3 inconclusive", "main:16 (b/) 2>4 inconclusive")
}

func TestDevicesAreNeverMergedSilently(t *testing.T) {
	n := newNights(t)
	on := func(device int) string { return n.ofKernels(nightKernel{name: "f_l1", device: device}) }
	const warning = "1 in all; for f:1, the runs differ: device 0 and device 1"
	n.compare(on(0), on(1), on(0), on(1)).exits(0, warning).shows("verdict", "f:1 identical>identical unchanged")
	n.history().exits(0, warning)
}

func TestCompareJudgesVerdicts(t *testing.T) {
	n, folders := newNights(t), map[string]string{}
	for name, replay := range map[string]string{"identical": "", "diverged": "wrong", "not_comparable": "short", "not_replayed": "none"} {
		folders[name] = n.ofKernels(nightKernel{name: "f_l1", replay: replay})
	}
	for change, exitCode := range map[string]int64{
		"identical>identical unchanged": 0, "identical>not_replayed regressed": 1, "identical>not_comparable regressed": 1, "identical>diverged regressed": 1,
		"not_replayed>identical improved": 0, "not_replayed>diverged regressed": 1, "not_replayed>not_comparable inconclusive": 3,
		"diverged>identical improved": 0, "diverged>diverged unchanged": 0, "diverged>not_replayed inconclusive": 0, "diverged>not_comparable inconclusive": 3,
	} {
		base, next, _ := strings.Cut(strings.Fields(change)[0], ">")
		n.compare(folders[base], folders[next]).exits(exitCode).shows("verdict", "f:1 "+change)
	}

	good, bad := []string{folders["identical"]}, []string{folders["diverged"]}
	n.compareWith(configs.Settings{Threshold: 1, Thresholds: map[string]float64{"verdict": 1}}, good, bad).exits(1)
	n.compareWith(configs.Settings{Rules: []configs.Rule{{Kernel: "f", KnownFailure: true}}}, good, bad).exits(0, "NO NEW FAILURE", "known failure")
	// A fault that comes and goes, and one that returns after its fix.
	mended, broken := n.ofKernels(nightKernel{name: "f_l1"}), n.ofKernels(nightKernel{name: "f_l1", replay: "wrong"})
	n.compareWith(configs.Settings{}, good, []string{folders["diverged"], mended}).exits(1)
	n.compareWith(configs.Settings{}, []string{mended, folders["diverged"]}, []string{broken}).exits(1, "against the latest base run")
}

func TestCompareFollowsRealRebuilds(t *testing.T) {
	n := newNights(t)
	rebuilt := n.compare(n.of(samples+"/v23-stencil-fma"), n.of(samples+"/v23-stencil-rebuilt"))
	rebuilt.exits(1, "smooth:4, was smooth:3", "label night: night1 -> night2").shows("verdict", "smooth:4 within_tolerance>not_replayed regressed")

	upgraded := n.compare(n.of(samples+"/v22-pipeline"), n.of(samples+"/v23-pipeline")).exits(0)
	equal(t, "counts", [...]int64{upgraded.Improved, upgraded.Added, upgraded.Removed}, [...]int64{5, 0, 0})
	differences := rows(upgraded.tables, schema.ContextChanges)
	equal(t, "differences", len(differences), 2) // the label of the machine is the same
	contains(t, differences[0].Base+" > "+differences[0].New, "clang version 22.1.8", "> Debian clang version 23.1.4")
}

func TestAKernelThatCouldNotBeReadIsNotRemoved(t *testing.T) {
	n, kernels := newNights(t), []nightKernel{{folder: "a", name: "f_l1"}, {folder: "b", name: "g_l1"}}
	base, broken := n.ofKernels(kernels...), n.record(kernels...)
	capture{t, filepath.Join(broken.path, "a")}.edit("*.json", cutTo(20))
	result := n.compare(base, n.of(broken.path)).exits(3, "failed to read an input in its folder")
	equal(t, "removed", result.Removed, 0)
}

func TestVerifiedKernelsCannotVanishUnseen(t *testing.T) {
	n, required := newNights(t), configs.Settings{RequireReplay: true}
	log := []byte(sampleText(t, "events/well_mapped/emi.log"))
	night := func(kernels ...nightKernel) []string {
		captures := n.record(kernels...)
		captures.write("run.log", log)
		return []string{n.of(captures.path)}
	}
	both, one, none := night(nightKernel{name: "f_l1"}, nightKernel{name: "g_l1"}), night(nightKernel{name: "f_l1"}), night()
	n.compareWith(configs.Settings{}, both, none).exits(3, "no recording at all")
	n.compareWith(configs.Settings{}, both, one).exits(0, "1 removed")
	n.compareWith(required, both, one).exits(3, "the settings require a replay")
	n.compareWith(required, one, both).exits(0, "1 added")
	required.Rules = []configs.Rule{{Kernel: "g", KnownFailure: true}}
	n.compareWith(required, both, one).exits(0)
}

func TestOneBadBaseRunDoesNotPassALastingFault(t *testing.T) {
	n := newNights(t)
	night := func(replay string) string { return n.ofKernels(nightKernel{name: "f_l1", replay: replay}) }
	n.compare(night(""), night("wrong"), night(""), night(""), night("wrong"), night("wrong")).
		exits(0, "1 of 3 base runs and 2 of 3 new").shows("verdict", "f:1 diverged>diverged inconclusive")
}
