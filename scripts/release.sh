#!/bin/bash
# Builds the archives, packages and checksums of the commit at HEAD. The same
# commit and Go release give the same bytes. It needs git, Go, GNU tar and gzip.
set -euo pipefail
nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
targets=linux/amd64,linux/arm64,darwin/amd64,darwin/arm64
repo=$(cd "$(dirname "$0")/.." && pwd)
out=$repo/dist

usage() {
	cat <<-END
		usage: scripts/release.sh [-o DIR] [-t OS/ARCH,...] [VERSION]
		VERSION is by default the tag at HEAD, or else made of the commit's time and hash.

		Example:
		   scripts/release.sh -t linux/amd64 v1.2.0
	END
}
fail() { echo "release: $*" >&2 && exit 2; }

if [[ ${1:-} == --help || ${1:-} == -h ]]; then usage && exit; fi
while getopts o:t: option; do
	case $option in
	o) out=$(realpath -m "$OPTARG") ;;
	t)
		for target in ${OPTARG//,/ }; do
			[[ $target =~ ^(linux|darwin)/(amd64|arm64)$ ]] || fail "$target is not linux or darwin on amd64 or arm64, as in linux/amd64"
		done
		targets=$OPTARG
		;;
	*) usage >&2 && exit 2 ;;
	esac
done
shift $((OPTIND - 1))
if (($# > 1)) || [[ ! $targets ]]; then usage >&2 && exit 2; fi

umask 022
unset GOOS GOARCH GOEXPERIMENT GZIP TAR_OPTIONS
export LC_ALL=C TZ=UTC CGO_ENABLED=0 GOFLAGS=-buildvcs=false GOWORK=off GOAMD64=v1 GOARM64=v8.0 GOFIPS140=off
cd "$repo"
commit=$(git rev-parse HEAD)
SOURCE_DATE_EPOCH=$(git log -1 --no-show-signature --format=%ct)
export SOURCE_DATE_EPOCH
version=${1:-$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || date -d "@$SOURCE_DATE_EPOCH" "+0.0.0-%Y%m%d%H%M%S.g${commit:0:12}")}
version=${version#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "$version is not a version such as v1.2.0 or v1.2.0-rc.1"
[[ ! -e $out || -z $(ls -A "$out") ]] || fail "$out is not empty: remove it, or name another directory with -o"
git diff --quiet HEAD || echo "release: uncommitted changes are left out" >&2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive HEAD | tar -x --no-same-permissions --no-same-owner -C "$work"
cd "$work"

mkdir -p dist stage/{bin,libexec/ua,share/doc/unixagent}
ln -s ../../bin/ua stage/libexec/ua/bash
cp -r README.md SECURITY.md docs stage/share/doc/unixagent
go run -trimpath -tags urfave_cli_no_docs ./scripts/manual -version "v$version" -date "$(date -d "@$SOURCE_DATE_EPOCH" +%F)" stage/share
gzip -9n stage/share/man/man1/ua.1
if [[ $targets == *linux* ]]; then GOBIN=$work/tools go install "$nfpm"; fi

cli=$(go list -m)/internal/cli
for target in ${targets//,/ }; do
	os=${target%/*} arch=${target#*/}
	name=unixagent_${version}_${os}_$arch
	echo "release: building $name" >&2
	rm -rf stage/bin/* stage/share/ua
	GOOS=$os GOARCH=$arch go build -trimpath -tags urfave_cli_no_docs -o stage/bin/ \
		-ldflags "-s -w -X $cli.release=v$version -X $cli.commit=$commit" . ./cmd/ua-companion
	if [[ $os == linux ]]; then install -Dm644 jail/ua.apparmor stage/share/ua/ua.apparmor; fi
	chmod -R u=rwX,go=rX stage
	find stage -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +

	# With no entries for directories, unpacking into a prefix leaves the owners and modes of its own alone.
	find stage ! -type d | sort |
		tar -c --format=ustar --owner=0 --group=0 --numeric-owner --transform "s|^stage|$name|" -T - | gzip -n >"dist/$name.tar.gz"
	if [[ $os == linux ]]; then
		for format in deb rpm; do
			VERSION=$version GOARCH=$arch tools/nfpm package -f packaging/nfpm.yaml -p "$format" -t "dist/$name.$format" >/dev/null
		done
	fi
done

cd dist
sha256sum unixagent_* | tee SHA256SUMS
mkdir -p "$out"
mv ./* "$out"
