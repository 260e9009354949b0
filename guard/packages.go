package guard

import "github.com/unixagent/ua/internal/getopt"

// packageManagers fetch from registries, which is part of building.
var packageManagers = [...]tool{
	{names: "npm", class: Write, style: getopt.Exact, tasks: "run run-script rum urn", execs: "exec x explore/*",
		reads: "/ root prefix help help-search completion config/get config/list config/ls c/get c/list get pkg/get version/ cache/ls",
		builds: `install i in add ci clean-install install-test it install-ci-test cit test t tst start restart stop ls list ll la why
			explain outdated audit view v info show diff rebuild rb pack update up upgrade dedupe ddp find-dupes prune fund query sbom
			doctor cache/verify cache/add`,
		writes: "audit/fix", destroys: "cache/clean cache/clear cache/rm",
		reaches: `publish unpublish deprecate undeprecate stage login adduser add-user logout whoami owner author access dist-tag
			dist-tags token trust team org profile search s se find ping star stars unstar`,
		valued: "w|workspace= registry= cache= loglevel= tag= otp= scope= access= omit= include= pack-destination=",
		edits:  passedEdits, programs: "c|call= script-shell= git=", loads: "C|prefix= userconfig= globalconfig= package="},
	{names: "pnpm yarn", class: Write, style: getopt.Exact, tasks: "* run run-script workspaces/run", execs: "exec dlx",
		prefixes: "workspace/* workspaces/foreach recursive multi global",
		reads:    "root bin help versions config/get config/list c/get store/path cache/dir cache/list workspaces/info",
		builds: `install i add install-test it t ls ll list why explain outdated audit licenses view info rebuild rb pack update up
			upgrade dedupe prune fetch doctor ignored-builds store/status store/add workspaces/list workspaces/focus npm/info npm/audit`,
		writes:   "remove rm uninstall un version patch-remove",
		destroys: "cache/clean cache/delete store/prune autoclean",
		reaches:  "publish unpublish login logout whoami npm owner access team tag self-update",
		valued:   "F|filter= registry= reporter= loglevel= store-dir= cache-folder= workspace-concurrency= from= include= exclude=",
		edits:    passedEdits + " c|shell-mode", programs: "script-shell=", loads: "C|dir|cwd= package= pnpmfile= use-yarnrc="},
	{names: "bun", class: Write, style: getopt.Exact, tasks: "run", execs: "x", builds: "install i add ci test build update outdated audit why info pm/ls pm/pack",
		reaches: "publish", valued: "F|filter= outdir= outfile= e|eval|print=", edits: passedEdits, loads: "cwd= preload="},
	{names: "deno", class: Write, style: getopt.Exact, tasks: "task", builds: "test check lint bench cache install info doc", reaches: "publish", checks: "check", edits: "fix"},
	{names: "pip", class: Write, reads: "/ list show freeze check help debug inspect hash completion config/list config/get config/debug cache/dir cache/info cache/list",
		builds: "install download wheel index lock", destroys: "uninstall cache/purge cache/remove", reaches: "search",
		valued: "t|target= d|dest= w|wheel-dir= prefix= root= src= cache-dir= log= report= timeout= retries= proxy= cert=",
		loads:  "r|requirement= e|editable= c|constraint= f|find-links= i|index-url= extra-index-url= python="},
	{names: "pip-compile pip-sync pip-audit pipdeptree", class: BuildTest, style: getopt.Exact, valued: "o|output-file=", edits: "fix", loads: "r|requirement= i|index-url="},
	{names: "uv", class: Write, style: getopt.Exact, execs: "run tool/run",
		reads: "/ help version/ self/version python/find python/dir tool/dir cache/dir cache/size generate-shell-completion",
		builds: `sync lock add build venv tree export audit pip/install pip/sync pip/compile pip/list pip/show pip/freeze pip/check pip/tree
			python/list python/install python/upgrade tool/install tool/list tool/upgrade`,
		destroys: "pip/uninstall tool/uninstall python/uninstall cache/clean cache/prune", reaches: "publish self/update auth",
		valued: `p|python= extra= no-extra= group= no-group= only-group= package= env-file= cache-dir= color= out-dir= target=
			resolution= prerelease= exclude-newer= link-mode= P|upgrade-package= o|output-file=`,
		checks: "check diff", edits: "bump=",
		loads: `r|requirements= e|editable= c|constraints= f|find-links= w|with= with-editable= with-requirements= from= project=
			directory= config-file= i|index-url= extra-index-url= index= default-index=`},
	{names: "poetry pipenv pdm hatch rye pixi", class: Write, style: getopt.Exact, execs: "run",
		builds: "install sync lock add update build check show list graph test env/info env/list", reaches: "publish", loads: "C|directory="},
	{names: "conda mamba micromamba", class: Write, style: getopt.Exact, execs: "run", reads: "list info env/list env/export",
		builds: "install create activate deactivate env/create search", destroys: "remove uninstall clean env/remove", valued: "n|name= p|prefix= c|channel=", loads: "f|file="},
	{names: "pipx", class: Write, style: getopt.Exact, execs: "run", reads: "list", builds: "install", destroys: "uninstall", loads: "spec="},
	{names: "bundle bundler", class: Write, style: getopt.Exact, execs: "exec", builds: "/ install update add check list show info outdated lock", loads: "gemfile="},
	{names: "gem", class: Write, reads: "list which contents env environment", builds: "install build fetch", destroys: "uninstall cleanup", reaches: "push yank owner signin search"},
	{names: "composer", class: Write, style: getopt.Exact, tasks: "run run-script", execs: "exec",
		builds: "install update require show validate outdated audit dump-autoload test", loads: "d|working-dir="},
	{names: "pyenv rbenv nodenv fnm nvm", class: Write, execs: "exec", reads: "version versions which root prefix ls list current",
		builds: "use", destroys: "uninstall"},
	{names: "direnv", class: Write, execs: "exec/*", reads: "version status"},
	{names: "perf", class: Write, style: getopt.Exact, execs: "stat record", reads: "list version", valued: "e|event= r|repeat= F|freq= p|pid= call-graph=", outputs: "o|output="},
	{names: "brew", class: Network, reads: "list ls config", destroys: "uninstall remove rm cleanup"},
	{names: "apt apt-get aptitude", class: Privileged, reads: "list show search policy", valued: "t=", edits: "o|option= c|config-file="},
}

// passedEdits are options that a project's task passes on to its tool.
const passedEdits = "fix write u|updateSnapshot"
