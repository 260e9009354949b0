#!/bin/bash
# Measures undo: scripts/undo.sh PATH-TO-UA DIRECTORY
# It needs make, cc, npm, python3 and GNU time, and fetches one npm project's dependencies.
set -eu
ua=$(realpath "$1")
mkdir -p "$2"
cd "$2"
top=$PWD
rounds=${ROUNDS:-7}
export XDG_DATA_HOME=$top/data XDG_CONFIG_HOME=$top/config UA_ALLOW=write,destructive

nanoseconds() {
	local began
	began=$(date +%s%N)
	"$@" >"$top/output" 2>&1 || { cat "$top/output" >&2; exit 1; }
	echo $(($(date +%s%N) - began))
}

# compare NAME ROUNDS BASE OTHER runs two functions in turn, each after $prepare, and prints the medians.
compare() {
	local round base other
	for ((round = 0; round <= $2; round++)); do
		"$ua" undo --list >/dev/null 2>&1 # waits for the hashing, which would slow the other side
		base=$(${prepare:-} && nanoseconds "$3")
		${prepare:-}
		other=$(nanoseconds "$4")
		if ((round > 0)); then echo "$base $other"; fi
	done | python3 -c '
import statistics as s, sys
rows = [tuple(map(int, line.split())) for line in sys.stdin]
ratios = [b / a for a, b in rows]
print(f"| {sys.argv[1]} | {s.median(a for a, _ in rows) / 1e6:.0f} ms | {s.median(b for _, b in rows) / 1e6:.0f} ms | {s.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f} |")' "$1"
}

# populate DIRECTORY COUNT makes files of 1 kB, a hundred to a directory.
populate() {
	python3 -c '
import os, sys
for i in range(int(sys.argv[2])):
    os.makedirs(f"{sys.argv[1]}/{i // 10000}/{i // 100}", exist_ok=True)
    open(f"{sys.argv[1]}/{i // 10000}/{i // 100}/{i}", "wb").write(os.urandom(1000))' "$@"
}

echo '| Work | Base | Measured | Ratio | Range |'
mkdir -p empty large node make many
cd "$top/large"
test -d 9 || populate . 100000
edit() { "$ua" sh --workspace "$PWD" -c 'echo x >> file; sed -i s/x/y/ file'; }
edit_empty() { cd "$top/empty" && edit; }
edit_large() { cd "$top/large" && edit; }
for _ in {1..20}; do edit; done # until the index of secrets has caught up
compare 'A one-file edit among 100,000 files, against an empty workspace' $((rounds * 15)) edit_empty edit_large

outside() { bash -c "$work"; }
inside() { "$ua" sh --workspace "$PWD" -c "$work"; }
cd "$top/node"
test -f package-lock.json || { echo '{}' >package.json && npm install --ignore-scripts --silent eslint@8 express@4 lodash@4 typescript@5 webpack@5; }
work='npm ci --offline --ignore-scripts --no-audit'
compare "npm ci that replaces $(find node_modules -type f | wc -l) files, against outside" "$rounds" outside inside
prepare='rm -rf node_modules' compare 'The same with no node_modules yet' "$rounds" outside inside
work='npx --offline tsc --allowJs --declaration --skipLibCheck --outDir out node_modules/lodash/_base*.js'
compare 'A build by tsc, against outside' "$rounds" outside inside

cd "$top/make"
test -d c || { mkdir c && for i in {1..60}; do echo "int f$i(int x) { return x * $i; }" >"c/$i.c"; done; }
work="make -sB -C c $(printf '%s.o ' {1..60})"
compare 'A build of 60 small C files by make, against outside' "$rounds" outside inside

cd "$top/many"
test -d tree || populate tree 20000
export UA_WORKSPACE=$PWD
/usr/bin/time -f 'Deleting 20,000 files: %e s, %M kB' "$ua" sh -c 'rm -r tree'
/usr/bin/time -f 'Undoing that: %e s, %M kB' "$ua" undo >/dev/null
