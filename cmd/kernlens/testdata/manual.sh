# The world that the manual's examples assume: the files that $SCRIPT names, and stand-ins for other people's programs.
uses() { [[ $SCRIPT =~ $1 ]]; }
prepare() { "$BINARY" "$@" >/dev/null || (($? == 1)) || exit; }
campaign=$PROJECT/pipeline/demo/campaign

uses '--captures|-o captures' || cp -R "$campaign" captures
for name in yesterday today recording; do cp -R "$campaign/stencil" $name; done
cp -R "$campaign/pipeline/events" events
cp events/run.log events.log
cp "$campaign/limits/liblimits.so" app
cp "$PROJECT/configs/example.yaml" kernlens.yaml
printf 12345678 | tee a.bin b.bin expected.bin >actual.bin
mkdir reports store tape
GITHUB_STEP_SUMMARY=summary.md

uses ' result' && prepare analyze "$campaign" -o result
if uses 'kernlens (compare|history)'; then
	for name in results/{2026-03-13,yesterday,tonight} main/{1,2} branch/{1,2} archive/{1,2}; do prepare analyze "$campaign" -o $name; done
fi
if uses store/kernels; then
	for name in 2026-03-1{3,4,5}; do uses "--name $name" || prepare archive add store/kernels "$campaign" --name $name; done
fi
uses 'merge shards' && ! uses --shard && prepare analyze "$campaign" --run tonight --shard 0/1 -o shards/0

kernlens() {
	local code=0
	if [[ " $PARSED " == *" $1 "* ]]; then set -- only-parse "$@"; fi
	"$BINARY" "$@" || code=$?
	echo $code >>exit-codes
	return $code
}
srun() { shift 2 && "$@"; }
llvm-mca() { cat "$PROJECT/testdata/mca/shuffle_port/v22.json"; }
jq() { cat >/dev/null; }
for program in clang todays-clang icpx duckdb go; do eval "$program() { :; }"; done
