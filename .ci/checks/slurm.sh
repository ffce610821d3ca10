#!/usr/bin/env bash
# Runs a real job array on a one-node Slurm on loopback, kills one shard, and has it redone.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
as_root=()
((EUID == 0)) || as_root=(sudo)

if ! command -v slurmctld munged sbatch ss | [ "$(wc -l)" = 4 ]; then
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurm-wlm munge iproute2 >/dev/null
fi

# The daemons' sockets need a short path whose parents anyone can read.
cluster=$(mktemp -d /tmp/slurm.XXXXXX)
chmod 755 "$cluster"
local_slurm=("${as_root[@]}" env LOCAL_SLURM_CPUS=4 "$PWD/.ci/local-slurm.sh")
trap '"${local_slurm[@]}" stop "$cluster/c"; "${as_root[@]}" rm -rf "$cluster"' EXIT
"${local_slurm[@]}" start "$cluster/c"
. "$cluster/c/env.sh"

fail() { echo "slurm check: $*" >&2; exit 1; }
kernlens() { "$KERNLENS_BINARY" "$@"; }
# exits CODE COMMAND... leaves the command's output in the files out and err.
exits() {
	local want=$1 code=0
	shift
	"$@" >out 2>err || code=$?
	((code == want)) || fail "$* exited with $code, not $want: $(cat err)"
}
says() { grep -qF -- "$1" err || fail "no '$1' in: $(cat err)"; }
await() {
	local deadline=$((SECONDS + 45))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up on: $*"
		sleep 0.02
	done
}
queue_is_empty() { [[ -z $(squeue -h) ]]; }
equals_single_run() {
	for file in single/*.parquet single/report.txt; do
		[[ $file == single/runs.parquet ]] || cmp "$file" "$1/${file#single/}"
	done
}

home="$SCRATCH/it's \"100%j\" \$HOME"
mkdir "$home"
cd "$home"
captures="night's \"captures\""
result="the result's %a"
kernlens demo --captures "$captures" >/dev/null 2>&1
# The last shard gets a recording that takes seconds to compare, and no space.
cp -r "$captures/stencil" "$captures/zz slow"
truncate -s 2G "$captures/zz slow"/*_{input,output}
printf 'rules:\n  - {kernel: "it'\''s $mistyped", known_failure: true}\n' >settings.yaml
settings=(--config settings.yaml --label "who=O'Neil \"Q\"")
submit=(kernlens slurm "$captures" --shards 4 -o "$result" --partition local --account physics "${settings[@]}")
exits 1 kernlens analyze "$captures" -o single "${settings[@]}"

echo "a second submission joins the first, and a different one is refused"
exits 0 "${submit[@]}" -- --hold
says "shard 3 has 100% of the input"
merge=$(<out)
array=$(squeue -h -n kernlens-shards -o %F | sort -u)
[[ $(squeue -h -o '%P %a' | sort -u) == "local physics" ]] || fail "the options did not reach both jobs"
exits 0 "${submit[@]}"
says "queued already"
exits 2 "${submit[@]}" --rtol 0
says "scancel $array $merge"

echo "a killed shard ends the merge, which names it"
slow_shard_is_writing() { compgen -G "./*.shards/.kernlens-partial-*" >/dev/null; }
scontrol release "${array}_3"
await slow_shard_is_writing
scancel --signal=KILL "${array}_3"
scontrol release "${array}_[0-2]" "$merge"
exits 2 "${submit[@]}" --wait
says "shard 3/4 is missing"
[[ ! -e $result ]] || fail "there is a result without every shard"

echo "only that shard is redone, and the result is the single run's"
before=$(cat "$result.shards"/shard-[012]/manifest.json)
exits 1 "${submit[@]}" --wait
says "submitted 1 of 4 shards"
[[ $(cat "$result.shards"/shard-[012]/manifest.json) == "$before" ]] || fail "a finished shard was redone"
cmp out single/report.txt
equals_single_run "$result"
grep -q "^SHARD 0/4" "$result.shards/logs/shard-0.log"

echo "the printed scripts run, with the result among the inputs"
rm -r "$captures/zz slow"
exits 1 kernlens analyze "$captures" -o single
exits 0 kernlens slurm "$captures" --shards 3 --at-once 2 -o "$captures/back\\slash" --print
queue_is_empty || fail "--print submitted a job"
sh out >/dev/null
await queue_is_empty
equals_single_run "$captures/back\\slash"

echo "a refusal from sbatch is passed on"
exits 2 kernlens slurm "$captures" --shards 2 -o refused --partition absent
says "nvalid partition"
