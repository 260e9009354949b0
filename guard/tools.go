package guard

import "github.com/unixagent/ua/guard/internal/getopt"

// viewers only read, unless an option says otherwise.
var viewers = [...]tool{
	{names: "sort", valued: "k|key= t|field-separator= S|buffer-size= c|check?", outputs: "o|output= T|temporary-directory=", programs: "compress-program="},
	{names: "rg", style: getopt.Exact, programs: "pre= hostname-bin=",
		valued: "e|regexp= g|glob= t|type= T|type-not= f|file= r|replace= A= B= C= m= M= E= j= d="},
	{names: "ag ack", style: getopt.Exact, programs: "pager="},
	{names: "ast-grep", style: getopt.Exact, valued: "p|pattern= r|rewrite= l|lang=", edits: "U|update-all i|interactive", writes: "new test"},
	{names: "shuf iconv", valued: "i= n= f= t=", outputs: "o|output="},
	{names: "tree", style: getopt.Exact, valued: "L= P= I= H= T=", outputs: "o=", edits: "R"},
	{names: "less", valued: "p= P= x= b= h= j= y= z=", outputs: "o|O|log-file|LOG-FILE=", edits: "k|lesskey-file= lesskey-src= lesskey-content="},
	{names: "man", valued: "M= S= s= L=", programs: "P|pager= H|html?", edits: "C|config-file="},
	{names: "bat batcat", style: getopt.Exact, programs: "pager=", writes: "cache"},
	{names: "file", valued: "m= f= F= e= P=", edits: "C|compile"},
	{names: "sdiff", outputs: "o|output=", programs: "diff-program="},
	{names: "yq", style: getopt.Exact, valued: "o= p= I=", edits: "i|inplace|in-place s|split-exp="},
	{names: "xmllint", style: getopt.OneDash, outputs: "o|output=", edits: "shell"},
	{names: "ss", valued: "f= A= F=", removes: "K|kill", outputs: "D|diag="},
	{names: "fuser", valued: "n=", removes: "k|kill"},
	{names: "journalctl", valued: "u= n= p= o= t= g= S= U=", removes: "vacuum-size= vacuum-time= vacuum-files= rotate flush"},
}

// buildTools compile, test and run tasks.
var buildTools = [...]tool{
	{names: "go", class: Write, style: getopt.OneDash,
		reads:  "version help",
		builds: "build test vet list doc env install get mod tool/cover tool/vet tool/nm tool/objdump tool/pprof work/sync clean",
		writes: "mod/init mod/edit", edits: "w", removes: "modcache",
		valued:  "run= bench= skip= tags= ldflags= gcflags= coverprofile= cpuprofile= memprofile= trace= html= func= outputdir= f=",
		outputs: "o=", programs: "exec= toolexec= vettool=", loads: "C= modfile= overlay="},
	{names: "cargo", class: Write, style: getopt.Exact,
		reads: "version help locate-project",
		builds: `build b test t check c clippy bench doc d tree metadata fetch install add update vendor clean nextest llvm-cov
			tarpaulin audit deny expand miri/test rustc package pkgid generate-lockfile verify-project`,
		reaches: "publish yank owner login search info", destroys: "uninstall",
		valued: "p|package= F|features= target= target-dir= root= Z= j=", checks: "check", edits: "fix config= git=", loads: "manifest-path= path= C="},
	{names: "rustup", class: Network, reads: "show which toolchain/list target/list component/list"},
	{names: "make", class: BuildTest, tasks: "*", valued: "o|old-file= W|what-if= j|jobs? l? e|environment-overrides",
		edits: "E|eval= t|touch", loads: "f|file|makefile= C|directory= I|include-dir="},
	{names: "ninja", class: BuildTest, tasks: "*", valued: "j= k= t= d=", loads: "f= C="},
	{names: "gradle gradlew", class: BuildTest, style: getopt.Exact, tasks: "*", valued: "x|exclude-task= tests= D= P=",
		writes: "run bootRun init wrapper spotlessApply", loads: "b|build-file= I|init-script= p|project-dir= c|settings-file="},
	{names: "mvn mvnw", class: BuildTest, style: getopt.OneDash, tasks: "*", builds: "install", valued: "pl|projects= P= T=",
		writes: "exec:exec exec:java spotless:apply versions:set", loads: "f|file= s|settings="},
	{names: "sbt ant scons lein mill", class: BuildTest, tasks: "*", writes: "run", loads: "f|file="},
	{names: "just", class: Write, style: getopt.Exact, tasks: "*", programs: "c|command= shell=", edits: "fmt init", loads: "f|justfile= d|working-directory="},
	{names: "task rake mage invoke poe", class: Write, style: getopt.Exact, tasks: "*", edits: "e|execute= E= init", loads: "t|taskfile= f|rakefile= d|dir="},
	{names: "turbo nx lerna", class: Write, style: getopt.Exact, tasks: "* run", builds: "run-many affected", valued: "F|filter= scope="},
	{names: "mise asdf", class: Write, style: getopt.Exact, tasks: "* run r tasks/run", execs: "exec x",
		reads: "ls list current which where version doctor tasks/ tasks/ls tasks/info", builds: "install i env",
		writes: "use set trust settings", destroys: "uninstall prune implode", programs: "c|command=", loads: "C|cd="},
	{names: "cmake", class: BuildTest, style: getopt.OneDash, valued: "B= G= D= target|t= config= preset=", edits: "E P= install=", loads: "S= C= build="},
	{names: "ctest", class: BuildTest, style: getopt.OneDash, valued: "R= E= L=", edits: "S|script= test-command=", loads: "test-dir="},
	{names: "meson", class: Write, builds: "setup compile test configure introspect", loads: "C="},
	{names: "bazel bazelisk buck2", class: Write, style: getopt.Exact, builds: "build test coverage query cquery aquery info fetch clean version", programs: "run_under="},
	{names: "gcc g++ cc c++ clang clang++ gfortran tcc nvcc as ld", class: BuildTest, style: getopt.OneDash,
		valued: "I= L= x= include= isystem= MF=", outputs: "o=", programs: "wrapper=", edits: "fplugin= specs= B= run"},
	{names: "rustc javac kotlinc scalac ghc swiftc nasm protoc bison flex autoconf automake autoreconf libtool", class: BuildTest,
		style: getopt.OneDash, valued: "d= out-dir= cp|classpath=", outputs: "o=", programs: "plugin="},
	{names: "dotnet", class: Write, style: getopt.OneDash, builds: "build test restore clean pack publish list", reaches: "nuget/push", checks: "verify-no-changes", outputs: "o|output="},
	{names: "swift zig dune stack cabal dart flutter crystal nimble gleam rebar3 forge", class: Write, style: getopt.Exact,
		reads: "version", builds: "build test runtest check analyze compile eunit spec pub/get package/resolve", reaches: "publish upload pub/publish", checks: "check"},
	{names: "mix", class: Write, style: getopt.Exact, builds: "compile test credo dialyzer deps.get deps.compile", reaches: "hex.publish", checks: "check-formatted"},
	{names: "xcodebuild msbuild", class: BuildTest, style: getopt.OneDash},
	{names: "java", class: Write},
	{names: "django-admin", class: Write, builds: "test check", reads: "version"},
	{names: "tsc tsgo vue-tsc svelte-check", class: BuildTest, style: getopt.OneDash, valued: "outDir=", edits: "init", loads: "p|project="},
	{names: "vite webpack rollup esbuild parcel tsup swc babel", class: BuildTest, style: getopt.Exact, valued: "o|outDir|outdir|outfile=", loads: "c|config="},
	{names: "next nuxt astro ng react-scripts hugo jekyll mkdocs mdbook", class: Write, style: getopt.Exact,
		builds: "build test lint check dev start serve", reaches: "deploy gh-deploy", edits: "fix"},
	{names: "sphinx-build sphinx doxygen typedoc virtualenv", class: BuildTest},
	{names: "pytest", class: BuildTest, style: getopt.Exact, edits: "snapshot-update",
		valued: "k= m= p= n= o= W= r= tb= junitxml|junit-xml= cov-report= ignore= deselect= log-file=", outputs: "basetemp=", loads: "c= rootdir= confcutdir="},
	{names: "unittest nose nose2 nosetests trial behave rspec phpunit pest prove bats busted ginkgo gotestsum", class: BuildTest, style: getopt.Exact,
		valued: "k= o|out= junitfile=", edits: "raw-command post-run-command= exec=", loads: "s|start-directory= r|require= bootstrap="},
	{names: "tox nox", class: BuildTest, style: getopt.Exact, valued: "e= s= workdir=", writes: "exec e", edits: "x|override=", loads: "c|conf= f|noxfile="},
	{names: "coverage", class: BuildTest, style: getopt.Exact, execs: "run", valued: "source= include= omit= data-file= d= o=", loads: "rcfile="},
	{names: "jest vitest mocha ava tap jasmine karma", class: BuildTest, style: getopt.Exact, valued: "t|testNamePattern= g|grep= outputFile= reporter=",
		edits: "u|updateSnapshot|update", writes: "init", loads: "c|config= r|require|root= rootDir="},
	{names: "playwright cypress", class: Write, style: getopt.Exact, builds: "test run install", valued: "output= g|grep=", edits: "u|update-snapshots", loads: "c|config="},
}

// packageManagers fetch from registries, which is part of building.
var packageManagers = [...]tool{
	{names: "npm", class: Write, style: getopt.Exact, tasks: "run run-script", execs: "exec x",
		reads: "root prefix help config/get config/list get pkg/get version/",
		builds: `install i in add ci install-test it test t tst start ls list ll la why explain outdated audit view v info show
			rebuild pack update up dedupe prune fund query`,
		writes: "audit/fix", destroys: "cache/clean",
		reaches: "publish unpublish deprecate login adduser logout whoami owner access dist-tag token team org search ping star",
		valued:  "w|workspace= registry= cache= loglevel= tag=", edits: passedEdits, programs: "c|call= script-shell=", loads: "C|prefix= userconfig= package="},
	{names: "pnpm yarn", class: Write, style: getopt.Exact, tasks: "* run run-script", execs: "exec dlx",
		reads:  "root bin help config/get config/list",
		builds: "install i add t ls list why outdated audit view info rebuild pack update up upgrade dedupe prune fetch workspaces/list",
		writes: "remove rm uninstall version", destroys: "cache/clean store/prune", reaches: "publish unpublish login logout whoami npm owner tag",
		valued: "F|filter= registry= reporter=", edits: passedEdits + " c|shell-mode", loads: "C|dir|cwd= package="},
	{names: "bun", class: Write, style: getopt.Exact, tasks: "run", execs: "x", builds: "install i add test build update outdated pm/ls",
		reaches: "publish", valued: "F|filter= outdir= outfile=", edits: passedEdits, loads: "cwd= preload="},
	{names: "deno", class: Write, style: getopt.Exact, tasks: "task", builds: "test check lint bench cache install info doc", reaches: "publish", checks: "check", edits: "fix"},
	{names: "pip", class: Write, reads: "list show freeze check help debug inspect config/list cache/dir cache/info",
		builds: "install download wheel index", destroys: "uninstall cache/purge cache/remove",
		valued: "t|target= d|dest= w|wheel-dir= prefix= root= cache-dir= log=",
		loads:  "r|requirement= e|editable= c|constraint= f|find-links= i|index-url= extra-index-url= python="},
	{names: "uv", class: Write, style: getopt.Exact, execs: "run tool/run", reads: "help python/find",
		builds: `sync lock add build venv tree export pip/install pip/sync pip/compile pip/list pip/show pip/freeze pip/check pip/tree
			python/list python/install tool/install tool/list`,
		destroys: "pip/uninstall cache/clean", reaches: "publish self/update",
		valued: "p|python= extra= group= package= env-file= o|output-file=", loads: "r|requirements= e|editable= with= from= project= directory= index-url= index="},
	{names: "poetry pipenv pdm hatch rye pixi", class: Write, style: getopt.Exact, execs: "run",
		builds: "install sync lock add update build check show list graph test env/info env/list", reaches: "publish", loads: "C|directory="},
	{names: "conda mamba micromamba", class: Write, style: getopt.Exact, execs: "run", reads: "list info env/list",
		builds: "install create activate deactivate env/create search", destroys: "remove uninstall clean env/remove", valued: "n|name= p|prefix= c|channel=", loads: "f|file="},
	{names: "pipx", class: Write, style: getopt.Exact, execs: "run", reads: "list", builds: "install", destroys: "uninstall", loads: "spec="},
	{names: "bundle bundler", class: Write, style: getopt.Exact, execs: "exec", builds: "/ install update add check list show info outdated lock", loads: "gemfile="},
	{names: "gem", class: Write, reads: "list which contents env environment", builds: "install build fetch", destroys: "uninstall cleanup", reaches: "push yank owner signin search"},
	{names: "composer", class: Write, style: getopt.Exact, tasks: "run run-script", execs: "exec",
		builds: "install update require show validate outdated audit dump-autoload test", loads: "d|working-dir="},
	{names: "pyenv rbenv nodenv fnm nvm", class: Write, reads: "version versions which root prefix ls list current"},
	{names: "brew", class: Network, reads: "list ls config", destroys: "uninstall remove rm cleanup"},
	{names: "apt apt-get aptitude", class: Privileged, reads: "list show search policy", valued: "t=", edits: "o|option= c|config-file="},
}

// passedEdits are options that a project's task passes on to its tool.
const passedEdits = "fix write u|updateSnapshot"

// checkers lint, and format only when told to or by default.
var checkers = [...]tool{
	{names: "gofmt goimports gofumpt shfmt", class: BuildTest, style: getopt.OneDash, valued: "r= local= i=", edits: "w|write"},
	{names: "golangci-lint", class: Write, style: getopt.Exact, builds: "run linters formatters config version help cache", checks: "d|diff", edits: "fix", loads: "c|config="},
	{names: `staticcheck govulncheck gosec golint revive errcheck deadcode actionlint hadolint yamllint cppcheck checkstyle
		mypy pyright basedpyright ty flake8 pylint pyflakes pycodestyle pydocstyle bandit vulture phpstan psalm phpcs knip`,
		class: BuildTest, style: getopt.Exact, edits: "fix init-hook= install-types", loads: "config|config-file|rcfile="},
	{names: "eslint stylelint oxlint markdownlint markdownlint-cli2 standard xo tslint swiftlint", class: BuildTest, style: getopt.Exact,
		valued: "ext= f|format= rule=", edits: "fix init", outputs: "o|output-file=", loads: "c|config="},
	{names: "prettier", class: BuildTest, style: getopt.Exact, edits: "w|write", loads: "config= plugin="},
	{names: "biome", class: Write, style: getopt.Exact, builds: "check lint format ci", edits: "write fix apply apply-unsafe"},
	{names: "ruff", class: BuildTest, style: getopt.Exact, writes: "format", checks: "check diff", edits: "fix fix-only add-noqa", valued: "select= ignore= config="},
	{names: "black isort rustfmt stylua", class: Write, style: getopt.Exact, checks: "check|check-only|c diff"},
	{names: "autopep8 yapf autoflake", class: BuildTest, edits: "i|in-place"},
	{names: "clang-format clang-tidy", class: BuildTest, style: getopt.OneDash, edits: "i fix fix-errors load=", valued: "p="},
	{names: "rubocop standardrb", class: BuildTest, style: getopt.Exact, edits: "a|A|x|fix|autocorrect|autocorrect-all|auto-correct auto-gen-config", loads: "r|require="},
	{names: "codespell typos", class: BuildTest, style: getopt.Exact, edits: "w|write-changes"},
	{names: "buf", class: Write, builds: "lint build breaking", reaches: "push"},
	{names: "pre-commit", class: Write},
}

// services talk to other machines.
var services = [...]tool{
	{names: "gh glab hub", class: Network, style: getopt.Exact, reads: "version completion config/get config/list alias/list"},
	{names: "kubectl oc", class: Network, style: getopt.Exact, reads: "config/current-context config/get-contexts completion"},
	{names: "helm", class: Network, style: getopt.Exact, reads: "version", builds: "lint template", programs: "post-renderer="},
	{names: "terraform tofu", class: Network, style: getopt.OneDash, reads: "version", builds: "validate", writes: "fmt", checks: "check"},
	{names: `aws gcloud gsutil az doctl flyctl fly heroku vercel netlify wrangler firebase pulumi ansible ansible-playbook
		rclone s3cmd twine skopeo svn ssh-copy-id ssh-keyscan mail sendmail yt-dlp psql mysql redis-cli mongosh pg_dump`,
		class: Network, style: getopt.Exact},
}
