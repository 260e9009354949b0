package shellgen

// A feature is something that a rule needs: a part of the language that the
// script drew, or a kind of place in the script.
type feature uint32

const (
	branches feature = 1 << iota
	loops
	functions
	subshells
	pipelines
	evaluation
	exits
	options
	quoting
	positionals
	parameters
	arrays
	maps
	arithmetic
	substitutions
	globs
	tests
	input
	formats
	redirections
	hereDocuments
	programs
	mistakes

	exotic // this and the rest are not drawn
	nests  // there is room for another level
	inLoop
	inFunction
	topShell
)

// A rule gives texts for a symbol, of which one is picked.
type rule struct {
	needs  feature
	weight int
	texts  []string
}

func one(weight int, needs feature, texts ...string) rule { return rule{needs, weight, texts} }

// grammar returns the rules for each symbol. Scripts keep the package's
// guarantees because every rule keeps to these:
//   - A loop's counter has a name of its own and moves in the loop's condition.
//     g may call f, and f calls nothing.
//   - A variable that words can name never gets a value made from a word, so
//     nothing doubles in a loop.
//   - No value holds a slash, so no glob leaves the directory.
//   - A stage of a pipeline that touches files or can end early waits for the
//     stage before it to finish writing.
//   - Standard error is captured only from commands that cannot fail.
func grammar() map[string][]rule {
	return map[string][]rule{
		// Every setup rule that is allowed is used, in this order.
		"setup": {
			one(1, 0, `a=‹value› b=‹value› x=‹plain› n=‹digit›`),
			one(1, positionals, `set -- ‹value› ‹value›`, `set -- ‹value› ‹plain› ‹value›`, `set -- ‹value›`, `set --`),
			one(1, arrays, `list=(‹value› ‹value› ‹plain›)`, `list=(‹value›)`, `list=()`, `list=([1]=‹value› [4]=‹plain›)`),
			one(1, maps, `declare -A map=([k]=‹value› ['k 2']=‹plain›)`, `declare -A map; map[k]=‹value›`),
			one(1, globs, `: > a.txt; : > b.txt; : > 'c d.txt'; : > B.log; : > .hidden`),
			one(1, input, `printf '%s\n' ‹value› 'one two  three' > in`, `printf '%s\n%s' ‹value› ‹value› > in`),
			one(1, redirections, `both() { echo out; echo err >&2; }; echo old > o1`),
			one(1, functions, `f() { ‹function body›}`, `function f { local x=‹value›; ‹function body›}`, `f() { show "$#" "$@"; ‹function body›}`),
			one(1, functions, `g() { f "$@"; }`, `g() { local a=‹value›; f ‹plain›; echo "g $?"; }`, `g() { f ‹plain› ‹and or› return; echo g; }`),
			one(1, options, `set -e`, `set -e`, `set -u`, `set -eu`, `set -o pipefail`, `set -euo pipefail`),
		},

		"statement": {
			one(6, 0, `show ‹word›`, `show ‹word› ‹word›`),
			one(3, 0, `echo "status $?"`, `‹command›; echo "status $?"`, `‹command›`, `echo ‹plain›`),
			one(2, 0, `‹name›=‹value›`, `‹name›+=‹value›`, `r=‹word›; show "$?" "$r"`, `export r=‹word›; show "$?" "$r"`),
			one(3, 0, `‹condition› ‹and or› echo ‹plain›`, `‹condition› && echo yes || echo "no $?"`, `‹condition›; echo "status $?"`),
			one(1, nests, `{ ‹block›}`, `‹condition› ‹and or› { ‹block›}`, `{ ‹block›} ‹and or› echo "list $?"`, `! { ‹block›}`),
			one(6, branches|nests,
				`if ‹condition›; then ‹block›fi`,
				`if ‹condition›; then ‹block›fi; echo "if $?"`,
				`if ‹condition›; then ‹block›else echo "else $?"; ‹block›fi`,
				`if ‹condition›; then ‹block›elif ‹condition›; then ‹block›else echo else; fi`,
				`if ‹block›then echo then; else echo "else $?"; fi`,
				`case ‹word› in ‹pattern›) ‹block›;; *) echo "other $?";; esac`,
				`case $x in ‹pattern›|‹pattern›) ‹block›‹case end› ‹pattern›) echo second ‹case end› *) ‹block›esac; echo "case $?"`),
			one(7, loops|nests, `‹loop›`, `‹loop›; echo "loop $?"`),
			one(1, loops, `for r in ‹word› ‹word›; do show "$r"; done`),
			one(9, inLoop,
				`‹jump›`, `‹condition› ‹and or› ‹jump›`, `‹condition› ‹and or› ‹jump›; echo after`,
				`if ‹condition›; then ‹jump›; echo never; fi`, `{ ‹condition› ‹and or› ‹jump›; echo "after $?"; }`,
				`case $x in ‹pattern›) ‹jump›; echo never;; esac`, `‹jump› ‹and or› echo never`),
			one(6, functions, `‹call›`, `‹call›; echo "call $?"`, `x=‹value› ‹call›; show "$x"`),
			one(1, functions|nests|topShell, `h‹id›() { ‹caller body›}; h‹id› ‹word›; echo "call $?"`),
			one(6, inFunction,
				`return`, `return ‹status›`, `‹condition› ‹and or› return`, `‹condition› ‹and or› return ‹status›`,
				`local ‹name›=‹value›`, `local ‹name›; show "${a-unset}" "${b-unset}"`, `local r=‹word›; show "$?" "$r"`, `show "$#" "${1-}"`),
			one(5, subshells|nests, `( ‹subshell›)`, `( ‹subshell›); echo "subshell $?"`, `( ‹subshell›) ‹and or› echo "list $?"`),
			one(5, pipelines|nests,
				`{ ‹subshell›} | ‹filter›`, `{ ‹subshell›} | ‹filter›; echo "pipe $?"`,
				`show ‹word› | { mapfile -t rows; show "${rows[@]}"; ‹subshell›}`,
				`echo ‹plain› | while read -r x; do ‹subshell›done; show "$?" "$x"`),
			one(2, pipelines, `‹quiet› | ‹quiet›; echo "pipe $?"`, `‹quiet› | ‹quiet› | ‹quiet›; show "${PIPESTATUS[@]}"`, `show ‹word› | ‹filter› | ‹filter›`),
			one(3, evaluation|nests, `eval ‹quoted block›`, `eval ‹quoted block›; echo "eval $?"`, `printf '%s\n' ‹quoted block› > lib‹id›; . ./lib‹id›`),
			one(2, evaluation,
				`eval "r=\$‹name›"; show "$r"`, `‹quiet›; eval 'echo "eval $?"'`, `‹quiet›; eval ''; echo "eval $?"`,
				`echo 'show "$@"; x=lib; return ‹status›; echo never' > lib; source ./lib ‹value›; show "$?" "$x"`),
			one(1, exits, `‹condition› ‹and or› exit ‹status›`, `‹condition› ‹and or› exit`, `if ‹condition›; then exit ‹status›; fi`),
			one(3, exits|topShell, `trap 'echo "exit $?"' EXIT`, `trap 'show "$x"; ‹quiet›' EXIT`, `trap 'echo bye; exit ‹status›' EXIT`, `trap - EXIT`),
			one(3, options, `set -e`, `set +e`, `set -u`, `set +u`, `set -o pipefail`, `set +o pipefail`, `false; echo survived`, `show "$unset"`),
			one(2, positionals, `shift; show "$?" "$#"`, `shift 2 || echo short`, `set -- ‹value› ‹value›`, `set -- "$@" ‹value›`, `for r; do show "$r"; done`,
				`IFS=‹separator›; show "$*"; unset IFS`),
			one(2, parameters, `unset ‹name›`, `show "${u:=‹operand›}" "$u"; unset u`, `show "${u=‹operand›}" "$u"; unset u`, `ref=‹name›; show "${!ref}" ${!ref:-none}`),
			one(1, quoting, `IFS=$'\n'; show $a $b; unset IFS`, `IFS=; show $a $b; unset IFS`, `IFS=' '; show $a$b; unset IFS`),
			one(4, arrays,
				`list+=(‹value›); show "${list[@]}"`, `list[‹digit›]=‹value›; show "${!list[@]}"`, `unset 'list[‹digit›]'; show "${list[@]}"`,
				`copy=(‹word› ‹word›); show "${#copy[@]}" "${copy[@]}"`, `for r in "${!list[@]}"; do show "$r" "${list[r]}"; done`,
				`list[n%3]+=‹plain›; show "${list[@]}"`, `IFS=‹separator›; show "${list[*]}"; unset IFS`),
			one(3, maps,
				`map[‹plain›]=‹value›; show "${#map[@]}"`, `map[k]+=‹value›; show "${map[k]}"`, `unset 'map[k]'; show "${map[k]-gone}"`,
				`map[count]=$((${map[count]:-0} + 1)); show "${map[count]}"`, `printf '%s\n' "${!map[@]}" | sort`),
			one(4, arithmetic, `((‹number›)); show "$?" "$n"`, `n=$((‹number›)); show "$n"`, `let '‹number›'; show "$?" "$n"`, `((n++))`, `show $((‹number›)) "$n"`),
			one(4, substitutions|nests,
				`r=$( ‹substitution›); show "$?" "$r"`, `r=$( ‹substitution›) || echo "failed $?"`, `show "$(‹command›)" "$?"`, `r=$(‹command›; echo more); show "$r"`),
			one(2, globs,
				`for r in ‹glob›; do show "$r"; done`, `shopt -s nullglob; show ‹glob›; shopt -u nullglob`, `shopt -s dotglob; show ‹glob›; shopt -u dotglob`,
				`set -f; show ‹glob› $a; set +f`, `r='*.txt'; show $r "$r"`, `(HOME=home; r=~/a:~/b; show ~ ~/x "~" \~ x~ "$r")`),
			one(4, tests, `‹test›; echo "test $?"`, `[[ "$‹name›" =~ ‹regexp› ]]; show "$?" "${BASH_REMATCH[@]}"`),
			one(5, input,
				`read ‹read flags› r s <<< ‹word›; show "$?" "$r" "$s"`, `read ‹read flags› r s < in; show "$?" "$r" "$s"`,
				`IFS= read -r r < in; show "$?" "$r"`, `IFS=‹separator› read -r r s <<< ‹value›; show "$r" "$s"`,
				`read -ra copy <<< "$‹name›"; show "${copy[@]}"`, `read < in; show "$REPLY"`, `read -r r < /dev/null; show "$?" "$r"`,
				`{ read -r r; read -r s; } < in; show "$?" "$r" "$s"`, `mapfile -t copy < in; show "${copy[@]}"`),
			one(3, input|nests, `while read -r x; do ‹loop body›done < in`, `while IFS= read -r x || [ -n "$x" ]; do show "$x"; done < in`),
			one(5, formats,
				`echo ‹word› ‹word›`, `echo ‹echo flags› ‹value› ‹escapes›`, `printf '‹text format›|\n' ‹word›`, `printf '‹text format› ‹text format›\n' ‹value› ‹value› ‹plain›`,
				`printf '‹number format›|\n' ‹integer› "$n"`, `printf -v r '‹text format›' ‹value›; show "$r"`, `printf '%b|\n' ‹escapes›`, `printf '%s=%d%%\n' ‹plain›`),
			one(7, redirections,
				`show ‹word› ‹write› ‹file›`, `both ‹streams›`, `{ both; both; } ‹streams›`, `r=$(both ‹streams›); show "$r"`, `both 2>&1 | ‹filter›`,
				`echo "$(cat o1)" new ‹write› o1`, `echo "[$(< o1)]" ‹write› ‹file›`, `> ‹file›`, `read -r r < ‹file›; show "$?" "${r-}"`,
				`echo lost > missing/file; echo "status $?"`, `{ echo never; } < missing ‹and or› echo "status $?"`, `echo both > o1 > o2`,
				`w() { echo ‹plain›; } ‹write› ‹file›; w; w`, `r=o2; echo ‹plain› ‹write› "$r"`, `echo ‹plain› >&2`),
			one(3, redirections|nests,
				`{ ‹block›} > to‹id›; show "$?" "$(< to‹id›)"`, `‹loop› >> to‹id›; show "$?" "$(< to‹id›)"`,
				`if ‹condition›; then ‹block›fi > /dev/null`, `{ ‹block›} 2> /dev/null`),
			one(2, redirections|functions, `‹call› > to‹id›; show "$?" "$(< to‹id›)"`, `‹call› < missing; echo "status $?"`),
			one(4, hereDocuments,
				"‹filter› <<EOF\n‹document›\n‹document›\nEOF", "‹filter› <<'EOF'\n‹document›\nEOF", "‹filter› <<-EOF\n\t‹document›\n\t\tend\n\tEOF",
				"read -r r s <<EOF && show \"$r\" \"$s\"\n‹document›\nEOF", `‹filter› <<< ‹word›`),
			one(1, programs, `v=‹value› sh -c 'printf "<%s>\n" "$v" "$@"' sh ‹word›`, `seq ‹digit› | wc -l`, `export x; sh -c 'printf "<%s>\n" "$x"'`),
			one(1, mistakes,
				`show $((n / 0)); echo "same line $?"`, `((n % 0)); echo "status $?"`, `show "${unset:?}"`, `no-such-command; echo "status $?"`,
				`[ ‹plain› -eq 0 ]; echo "status $?"`, `[ $a = $b ]; echo "status $?"`, `printf '%d\n' ‹plain›; echo "status $?"`,
				`cd missing; echo "status $?"`, `. ./missing; echo "status $?"`, `r=08; show $((r + 1))`),
		},

		"exotic": {one(1, exotic,
			`exec 3> o3; echo ‹plain› >&3; exec 3>&-; show "$(< o3)"`,
			`{ { echo out; echo err >&2; } 3>&1 1>&2 2>&3; } 2> /dev/null`,
			`while read -r r <&3; do show "$r"; done 3<<< ‹word›`,
			`declare -i i=‹digit›; i+=n*2; show "$i"`, `declare -u r=‹value›; show "$r"`,
			`declare -n ref‹id›=‹name›; ref‹id›=‹value›; show "$a" "$b"`,
			"shopt -s extglob\nshow \"${a##+([a-z])}\" !(a*).txt",
			`IFS=‹separator›; show $a $b; r=a::b,,c; show $r; unset IFS`,
			`show ${u:-"$a" 'b  c'} ${x:+-m "$b"} ${1+"$@"}`, `show "${a@Q}" "${b@U}"`,
			`set -x; show ‹word›; set +x`, `( trap 'echo "inner $?"' EXIT; ‹subshell›)`,
			`trap 'echo "error $?"' ERR; ‹block›trap - ERR`, `shopt -s nocasematch; [[ $a == A* ]]; echo "status $?"`,
			`set -C; echo one > o3; echo two > o3; echo "status $?"; set +C`,
			`readonly fixed=1; fixed=2; echo "status $?"`,
			`coproc { read -r r; }; pid=$COPROC_PID; echo go >&"${COPROC[1]}"; wait "$pid"; echo "status $?"`)},

		"loop": {one(1, 0,
			`for x in 1 2 3; do ‹loop body›done`,
			`for x in ‹value› ‹plain›; do show "$x"; ‹loop body›done`,
			`for x in a b; do for n in 1 2; do ‹loop body›echo "$x$n"; done; echo outer; done`,
			`for ((i‹id› = 0; i‹id› < 3; i‹id›++)); do n=$i‹id›; ‹loop body›done`,
			`i‹id›=0; while [ $((i‹id› += 1)) -le 2 ]; do ‹loop body›done`,
			`i‹id›=0; while ((i‹id›++ < 2)) && { ‹condition›; }; do ‹loop body›echo next; done`,
			`i‹id›=0; until ((++i‹id› > 2)); do x=$i‹id›; ‹loop body›done`)},
		"jump":     {one(1, 0, `break`, `continue`, `break`, `continue`, `break 1`, `break 2`, `continue 2`)},
		"case end": {one(1, 0, `;;`, `;&`, `;;&`)},
		"and or":   {one(1, 0, `&&`, `||`)},
		"call":     {one(1, 0, `f`, `f ‹value›`, `f ‹value› ‹plain›`, `g`, `g ‹value›`)},
		"quiet":    {one(1, 0, `true`, `false`, `:`, `(exit ‹status›)`)},
		"command": {
			one(4, 0, `true`, `true`, `false`, `echo ‹plain›`),
			one(2, functions, `‹call›`),
			one(1, programs, `sh -c 'exit ‹status›'`),
		},
		"filter": {
			one(4, 0, `while IFS= read -r line; do show "$line"; done`),
			one(1, 0, `cat`),
			one(2, programs, `tr a-z A-Z`, `sort`, `wc -l`, `wc -c`),
		},
		"condition": {
			one(4, 0, `‹command›`, `‹command›`, `! ‹command›`),
			one(3, 0, `[ "$x" = ‹plain› ]`, `[ "$x" != 2 ]`, `[ "$n" -gt ‹digit› ]`, `[ -n "$‹name›" ]`),
			one(1, nests, `‹inner condition› ‹and or› ‹inner condition›`, `{ ‹command›; ‹command›; }`),
			one(6, tests, `‹test›`, `‹test›`, `! ‹test›`),
			one(2, arithmetic, `((‹number›))`),
			one(1, subshells, `(‹command›; exit ‹status›)`, `(‹command›; echo inside)`),
			one(1, pipelines, `‹quiet› | ‹quiet›`, `! ‹quiet› | ‹quiet›`),
			one(1, substitutions, `r=$(‹command›)`),
		},
		"test": {
			one(3, 0,
				`[ ‹unary› "$‹name›" ]`, `test "$a" ‹equality› ‹value›`, `[ "$n" ‹order› ‹digit› ]`, `[ ! "$‹name›" ]`, `[ ‹value› ]`,
				`[ -n "$a" -a "$n" ‹order› ‹digit› ]`, `[ \( "$x" = a -o -z "$b" \) ]`, `[ "$a" \< "$b" ]`, `[ ‹file test› ]`),
			one(4, 0, `[[ ‹comparison› ]]`, `[[ ‹comparison› ]]`, `[[ ‹comparison› ‹and or› ‹comparison› ]]`, `[[ ! ( ‹comparison› ) ]]`),
		},
		"comparison": {one(1, 0,
			`‹unary› $‹name›`, `$‹name› ‹equality› ‹pattern›`, `$a == $b`, `$a < $b`, `$n ‹order› ‹digit›`, `n+1 ‹order› ‹digit›`,
			`$((n += 1)) ‹order› ‹digit›`, `$‹name› =~ ‹regexp›`, `-v ‹name›`, `-v unset`, `‹file test›`)},
		"unary":     {one(1, 0, `-n`, `-z`)},
		"equality":  {one(1, 0, `=`, `==`, `!=`)},
		"order":     {one(1, 0, `-eq`, `-ne`, `-lt`, `-le`, `-gt`, `-ge`)},
		"file test": {one(1, 0, `-e a.txt`, `-f in`, `-s o1`, `-s a.txt`, `-d .`, `-e missing`)},
		"regexp":    {one(1, 0, `^a`, `^[0-9]+$`, `(a|ab)(.*)`, `([a-z]+)\.([a-z]+)`, `[[:space:]]`, `"."`, `^(x)?(.)`, `^$`)},

		"word": {
			one(5, 0, `"$‹name›"`, `$‹name›`, `‹value›`, `"‹expansion›"`, `‹expansion›`),
			one(4, parameters, `"‹expansion›"`, `‹expansion›`),
			one(2, arrays, `"‹expansion›"`, `‹expansion›`),
			one(5, quoting|nests, `‹inner word›‹inner word›`, `‹plain›‹inner word›`, `‹inner word›""`, `"‹expansion› ‹expansion›"`),
			one(3, quoting,
				`""`, `''`, `a\ b`, `\$a`, `\\`, `"\$a \\ \" \x"`, `'$a \'`, `"it's"`, `'a'\''b'`, `$'a\tb\\'`, `$'\x41\101\u00e9\''`, `""$‹name›`, `"$"`, `a#b`, `\*`),
			one(4, positionals, `"$@"`, `"$*"`, `$@`, `$*`, `"x$@y"`, `"${@:2}"`, `"${@:1:1}"`, `"${@#a}"`, `$#`),
			one(3, arrays, `"${list[@]}"`, `${list[@]}`, `"${list[*]}"`, `"${list[@]:1}"`, `"${list[@]:0:2}"`, `"${list[@]/a/X}"`, `"${list[@]%‹pattern›}"`, `"x${list[@]}y"`),
			one(2, substitutions|nests, `"$( ‹substitution›)"`, `$(echo ‹inner word›)`, `"$(printf '%s\n\n' ‹inner word›)"`, "\"`echo \"$a\"`\"", "`echo a  b`"),
			one(4, globs, `‹glob›`),
			one(2, globs, `{a,b}‹plain›`, `x{,y}`, `{1..3}`, `{03..1}`, `{a..e..2}`, `{a,{b,c}}.txt`, `{"$a",b}`, `"{a,b}"`, `{a}`, `{1..$n}`),
		},
		"expansion": {
			one(2, 0, `${‹name›}`, `$?`, `${n}`),
			one(8, parameters,
				`${‹maybe›:-‹operand›}`, `${‹maybe›-‹operand›}`, `${‹maybe›:+‹operand›}`, `${‹maybe›+‹operand›}`, `${#‹name›}`,
				`${‹name›:‹digit›}`, `${‹name›:‹digit›:‹digit›}`, `${‹name›: -2}`, `${‹name›:n%3:1}`,
				`${‹name›#‹pattern›}`, `${‹name›##‹pattern›}`, `${‹name›%‹pattern›}`, `${‹name›%%‹pattern›}`,
				`${‹name›/‹pattern›/‹plain›}`, `${‹name›//‹pattern›/_}`, `${‹name›//‹pattern›}`, `${‹name›/#‹pattern›/X}`, `${‹name›/%‹pattern›/X}`,
				`${‹name›^^}`, `${‹name›,,}`, `${‹name›^}`),
			one(2, positionals, `${1}`, `${2:-‹operand›}`, `${#}`, `${#1}`),
			one(4, arrays, `${list[0]}`, `${list[n%3]}`, `${list[-1]}`, `${#list[@]}`, `${#list[1]}`, `${list[5]:-‹operand›}`, `${list}`),
			one(4, maps, `${map[k]}`, `${map['k 2']}`, `${map[$x]:-none}`, `${#map[@]}`, `${map[k]+set}`),
			one(3, arithmetic, `$((‹number›))`),
			one(2, substitutions, `$(‹command›)`, `$(echo "$‹name›")`),
		},
		"operand": {one(1, 0, `‹plain›`, `‹plain›`, ``, `two words`, `$‹name›`, `$((n += 1))`, `$(echo sub)`, `${u:-$x}`)},
		"pattern": {one(1, 0, `a`, `a*`, `*b`, `*`, `?`, `*.*`, `.*`, `[a-c]`, `[!a]*`, `[0-9]`, `[[:space:]]`, `\*`, `"$b"`, `$x`, `2`)},
		"glob":    {one(1, 0, `*.txt`, `*`, `?.*`, `[ab].txt`, `[!a]*.txt`, `*.none`, `"c "*`, `.h*`, `"*".txt`, `[[:upper:]]*`, `*.log`)},
		"number": {
			one(4, 0, `n`, `$n`, `‹digit›`, `‹digit›`, `n++`, `--n`, `(n += ‹digit›)`, `0x1f`, `010`, `2#101`),
			one(5, nests,
				`‹inner number› ‹operator› ‹inner number›`, `‹inner number› ‹operator› ‹inner number›`, `(‹inner number›) ‹operator› ‹inner number›`,
				`‹inner number› ? ‹inner number› : ‹inner number›`, `!(‹inner number›)`, `-(‹inner number›) / 2`, `(‹inner number›) % 3`,
				`(n = ‹inner number›, n << 1)`, `(‹inner number›) ** 2`),
		},
		"operator": {one(1, 0, `+`, `-`, `*`, `<`, `>=`, `==`, `!=`, `&&`, `||`, `&`, `|`, `^`)},
		"document": {one(1, 0, `plain  text`, `a ‹expansion› b`, `"$a" '$b'`, `\$a \\ \" \n`, `  ‹expansion›`, `$(echo sub) * ~`, "joined \\\nline")},

		"write":         {one(1, 0, `>`, `>>`)},
		"file":          {one(1, 0, `o1`, `o2`)},
		"streams":       {one(1, 0, `2>&1`, `> ‹file› 2>&1`, `2>&1 > ‹file›`, `&> ‹file›`, `&>> ‹file›`, `> o1 2> o2`, `2>> ‹file›`, `2> /dev/null`, `2>&1 > /dev/null`, `2> ‹file› >&2`)},
		"read flags":    {one(1, 0, `-r`, `-r`, `--`, `-r -n 3`, `-r -d b`, `-r -d ''`)},
		"echo flags":    {one(1, 0, `-n`, `-e`, `-ne`, `-E`, `--`, `-x`)},
		"escapes":       {one(1, 0, `'a\tb'`, `'a\\b'`, `'\x41\0101'`, `'a\cb'`, `'a\qb'`, `'a\nb'`)},
		"text format":   {one(1, 0, `%s`, `%5s`, `%-5s`, `%.2s`, `%q`, `%b`, `\t%s`)},
		"number format": {one(1, 0, `%d`, `%03d`, `%-4d`, `%+d`, `%x`, `%X`, `%o`, `%.2f`, `%5.1f`)},
		"integer":       {one(1, 0, `‹digit›`, `-7`, `255`, `0x10`, `010`, `"'a"`)},
		"separator":     {one(1, 0, `:`, `,`, `': '`)},

		"name":   {one(1, 0, `a`, `a`, `b`, `x`)},
		"maybe":  {one(1, 0, `a`, `b`, `u`)},
		"digit":  {one(1, 0, `0`, `1`, `2`, `3`)},
		"status": {one(1, 0, `0`, `1`, `2`, `7`)},
		"plain":  {one(1, 0, `a`, `b`, `ab`, `abc`, `Word`, `2`)},
		"value": {
			one(2, 0, `‹plain›`, `'a b'`, `''`, `a.tar.gz`, `a:b,c`),
			one(1, 0, `' '`, `'  a  b '`, `$'a\nb'`, `$'\ta\n'`, `'*'`, `'a*'`, `'[ab]'`, `'?'`, `'a\b'`, `'\'`, `'é ü'`, `日本`, `-n`, `"a'b"`, `'"a"'`, `'$x'`, `:a::`),
		},
	}
}
