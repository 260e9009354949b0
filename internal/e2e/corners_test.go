package e2e

import (
	"os/exec"
	"testing"
)

// show prints its arguments so that their number and their blanks can be seen.
const show = `p() { printf '<%s>' "$@"; echo $#; }` + "\n"

// These stay in the interpreter.
var mendedCorners = []string{
	`mkdir -p a/b; HOME=$(pwd); CDPATH=a; pushd b | wc -l; pushd b > /dev/null; pushd ..; pushd; dirs; popd; popd; popd; p $?`,
	`touch .a .env x.c; p *.* *.env ?a [!x]*; g='*.*'; a=($g); p "${a[@]}" .*; shopt -s dotglob; p *.env`,
	`mkdir .d; touch .d/.a .d/b.c; h=.; p .d/*.* "$h"* .d/$h* "${h%x}"d* "$(echo .)"*`,
	`set -u; x=1; p "${x:-$u}" "${u+$v}" "${u:-${x:-${v%a}}}" "${x:-$(touch f)}"; ls; p "${u:-$v}"; echo not`,
	`set -u; a=(); p ${a[@]+"${a[@]}"}; a=(1 '2 3'); p ${a[@]+"${a[@]}"}`,
	`a=(1 2); i=0; p "${a[-1]}" "${a[-3]}" "${a[i-1]}" "${a[$((i-5))]}" "${u[-1]}"`,
	`n=0; p "${@: -1}" "${!#}"; set -- a b; p "${@: -1}" "${!#}" "${@:n:2}" "${@: -9}"`,
	`touch f; [ -w f ] && [[ -w . ]]`,
	`set -- a; n=x; shift $n; echo $? $#`,
	`trap : INT; trap --`,
	`for i in 1; do false | false; break; done; echo "${PIPESTATUS[@]}"`,
	`echo $(($LINENO + 1))`,
	`set -bH; echo $-`,
	"echo a\necho b;; echo c",
	"{ echo a; } b",
}

// These go to bash.
var handedCorners = []string{
	`IFS=1; p $((212))`,
	`mkdir d; touch d/f; for d in */; do p "$d"/*; done`,
	`unset HOME; [ ~ = '~' ]`,
	`HOME=/h; cat <<< a:~; [[ /h =~ ~ ]]`,
	"echo $\\\n?",
	`echo $((1 << 64))`,
	`a=(1+2); echo $((${a[0]} * 3))`,
	`for ((i = 1 / 0; i < 2; i++)); do echo $i; done`,
	`a=(1 2); i=0; ((a[i] = i = 1)); p "${a[@]}"`,
	`set -u; x=u; echo $((x + 1))`,
	`set -u; p "${u[@]:1}" "${u[*]}"`,
	`a=(a b); n=-5; p "${a[n]}"`,
	`a=(a b); n=-1; p "${a[@]:0:n}"`,
	`x=abc; echo ${x:2:-2}`,
	`declare -A m; k=; m[$k]=1`,
	`u=1; unset u; p "${u/*/y}"`,
	`p "${!u[@]}"`,
	`p "${!zz@}" ${00}`,
	`x=é; LC_ALL=C; p "${x//?/.}"`,
	`case é in [[:alpha:]]) echo y;; esac`,
	`q='@(a|b)'; case a in $q) echo y;; esac`,
	`f() { n=FUNCNAME; echo ${!n}; }; f`,
	`[[ -v LINENO ]]`,
	`f() { local x; echo $x; }; x=1 f`,
	`f() { local x=1; declare -g x=2; }; f; echo $x`,
	`f() { local x=5; local -a x; p "${x[@]}"; }; f`,
	`set -u; cat <<< $u; echo after`,
	`a=(1 2 3); i=0; p "${a[@]:i++}" $i`,
	`set -- a b; p "${*^}$@"`,
	`echo ${#^}`,
	`set -a; f() { echo f; }; bash -c f`,
	`a=(1); declare a='(2 3)'; p "${a[@]}"`,
	`OPTIND=1+1; echo $OPTIND`,
	`unset -v 1a`,
	`c=export; $c x=1; printenv x`,
	`x='declare -i n=1+1'; eval "$x"; echo $n`,
	`echo 'declare -i n=1+1' > s; . ./s; echo $n`,
	`in`,
	`r='(a)\1'; [[ aa =~ $r ]]`,
	`(exit 3); [[ $? == 2 || $? == 3 ]]`,
	`for i in $(false) a; do echo $?; done`,
	`[ -t 5 ]`,
	`cat <<< ${x:=1}; p $x`,
	"cat <<-E\n\t${u:-a\n\tb}\nE",
	`f='a b'; echo x > "d"$f`,
	`touch a1; f='a*'; echo x > $f; ls`,
	`> $(echo f; exit 3)`,
	`echo a > 2>f`,
	`f() { cat "$1"; cat "$1"; }; f <(echo a)`,
	`cat <(exit 3); wait $!`,
	`! { set -e; false; echo a; }`,
	`trap : RTMIN; kill -l 0`,
	`f() { :; }; command -V f`,
	`printf '%s\n' '\' | { read -r x; case $x in $x) echo same; esac; }`,
	`x=$(echo '@(a|b)'); [[ a == $x ]]`,
}

func TestCornersAreBashs(t *testing.T) {
	for i, script := range append(mendedCorners, handedCorners...) {
		t.Run(script, func(t *testing.T) {
			var ours *machine
			likeBash(t, func(m *machine, shell func(...string) *exec.Cmd) result {
				if ours == nil {
					ours = m
				}
				return m.run(shell("-c", show+script, "name"))
			})
			equal(t, "handed over", len(ours.logged("handover")) > 0, i >= len(mendedCorners))
		})
	}
}
