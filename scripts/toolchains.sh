#!/usr/bin/env bash
# Builds and tests one real project for each toolchain, outside ua and inside
# it in turn, checks that the results are the same, and prints the warm times.
# DIR keeps a home with the projects, so only the first call downloads.
# docs/toolchains.md lists what must be installed.
set -euo pipefail

if [ $# -lt 2 ] || [ "$(id -u)" = 0 ]; then
	echo "usage, not as root: [RUNS=5] $0 PATH-TO-UA DIR [go|rust|node|python|java]..." >&2
	exit 2
fi
ua=$(realpath "$1")
mkdir -p "$2/home/src"
dir=$(realpath "$2")
shift 2
[ $# -gt 0 ] || set -- go rust node python java
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup} HOME=$dir/home LC_ALL=C.UTF-8
unset "${!XDG_@}" "${!UA_@}" CARGO_HOME GOPATH GOMODCACHE

# debian_source PACKAGE unpacks it here, with package lists of its own.
debian_source() {
	local apt=(apt-get -qq -o Dir::Etc::SourceList="$dir/apt/list" -o Dir::Etc::SourceParts=/nonexistent
		-o Dir::State::Lists="$dir/apt/lists" -o Dir::Cache="$dir/apt")
	mkdir -p "$dir/apt/lists/partial"
	echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian bookworm main" >"$dir/apt/list"
	(cd "$dir/apt" && "${apt[@]}" update && "${apt[@]}" source --download-only "$1")
	tar -xf "$dir/apt/$1"_*.orig.tar.?z --strip-components=1
}

# Each project has a function that fetches it outside, and one that sets its name,
# what installs it offline, the work that is timed, and the lines that are its result.
fetch_go() {
	go mod download github.com/spf13/cobra@v1.8.1
	cp -r --no-preserve=mode "$HOME/go/pkg/mod/github.com/spf13/cobra@v1.8.1/." .
	go mod download
}
describe_go() {
	name='cobra 1.8.1' install='GOPROXY=off go mod verify'
	work='GOPROXY=off go vet ./... && GOPROXY=off go test -count=1 -v ./...' result='^ *--- [A-Z]+: \S+'
}

fetch_rust() {
	cp -rL /usr/share/cargo/registry/aho-corasick-0.7.19/. .
	mkdir -p "$HOME/.cargo"
	printf '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "/usr/share/cargo/registry"\n' >"$HOME/.cargo/config.toml"
}
describe_rust() {
	name='aho-corasick 0.7.19' install='cargo clean && cargo build --offline'
	work='cargo clean --offline -p aho-corasick && cargo test --offline --lib' result='^test \S+ \.\.\. \w+'
}

fetch_node() {
	tar -xf "$(npm pack --silent minimist@1.2.8)" --strip-components=1
	npm install --ignore-scripts --no-audit --save-dev nyc@14.1.1 # its own nyc 10 can only write in the home
}
describe_node() {
	name='minimist 1.2.8' install='npm ci --offline --ignore-scripts --no-audit'
	work='npm run lint && npm test --ignore-scripts' result='^(not )?ok [0-9]+'
}

fetch_python() {
	debian_source toolz
	/usr/bin/python3 -m venv --system-site-packages .venv
}
describe_python() {
	name='toolz 0.12.0' install='.venv/bin/pip install --no-index --no-build-isolation .'
	work="$install && .venv/bin/python -m pytest -v --doctest-modules toolz" result='^\S+::\S+ [A-Z]+'
}

fetch_java() {
	debian_source libcommons-codec-java
	mkdir -p "$HOME/.m2"
	cp -rL /usr/share/maven-repo/. "$HOME/.m2/repository" || true # some of its links lead nowhere
	# The versions become Debian's. The parent would need plug-ins for releases.
	sed -i -e '/<parent>/,/<\/parent>/d' -e 's|<version>4.13<|<version>4.x<|; s|<version>3.8<|<version>debian<|' \
		-e '/<build>/,/<\/build>/d' -e 's|<properties>|&<project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>|' pom.xml
}
describe_java() {
	name='Commons Codec 1.15' install='mvn -B -o test-compile'
	work="mvn -B -o test -Dtest='Base32*Test,Base16*Test,Hex*Test,*Soundex*Test,*Metaphone*Test'" result='Tests run: .*Skipped: [0-9]+'
	export MAVEN_OPTS=-Duser.home=$HOME # Java does not read HOME
}

# run SIDE SCRIPT sets took, in milliseconds, and leaves the output in $dir/SIDE.log.
run() {
	local shell=(bash) start=${EPOCHREALTIME/./}
	[ "$1" = outside ] || shell=("$ua" sh)
	"${shell[@]}" -c "$2" </dev/null >"$dir/$1.log" 2>&1 || {
		tail -n 30 "$dir/$1.log" >&2
		echo "$name failed $1: $2" >&2
		exit 1
	}
	took=$(((${EPOCHREALTIME/./} - start) / 1000))
}

results() { grep -Eo "$result" "$dir/$1.log" | sort; }
median() { printf '%s\n' "$@" | sort -n | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

measure() {
	local project=$HOME/src/$1 outside=() inside=() ratios=() sides side round
	if [ ! -e "$project.fetched" ]; then
		rm -rf "$project" && mkdir "$project"
		(cd "$project" && "fetch_$1") >&2
		touch "$project.fetched"
	fi
	cd "$project"
	"describe_$1"
	if [ ! -e "$project.installed" ]; then
		run outside "$install"
		run inside "$install"
		touch "$project.installed"
	fi
	# Round 0 warms the caches. The sides take turns at going first.
	for ((round = 0; round <= ${RUNS:-5}; round++)); do
		sides=(outside inside)
		((round % 2)) && sides=(inside outside)
		for side in "${sides[@]}"; do
			run "$side" "$work"
			if [ "$side" = inside ]; then inside[round]=$took; else outside[round]=$took; fi
		done
		if [ -z "$(results outside)" ] || ! diff <(results outside) <(results inside) >&2; then
			echo "$name: the results differ, or there are none" >&2
			exit 1
		fi
		ratios[round]=$((1000 * inside[round] / outside[round]))
	done
	mapfile -t ratios < <(printf '%s\n' "${ratios[@]:1}" | sort -n)
	awk -v name="$1 | $name | $(results inside | wc -l)" -v outside="$(median "${outside[@]:1}")" -v inside="$(median "${inside[@]:1}")" \
		-v ratio="$(median "${ratios[@]}")" -v low="${ratios[0]}" -v high="${ratios[-1]}" \
		'BEGIN { printf "| %s | %.2f s | %.2f s | %.2f | %.2f to %.2f |\n", name, outside / 1000, inside / 1000, ratio / 1000, low / 1000, high / 1000 }'
}

echo '| Toolchain | Project | Same results | Outside | Inside | Ratio | Range |'
echo '|---|---|---|---|---|---|---|'
for toolchain; do
	(measure "$toolchain")
done
