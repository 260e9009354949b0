# scripts/release.sh runs nfpm in a directory that holds the archive's tree as stage/.
name: unixagent
version: ${VERSION}
arch: ${GOARCH}
section: shells
maintainer: The UnixAgent maintainers <maintainers@unixagent.invalid>
homepage: https://github.com/unixagent/ua
description: |-
  Shell that an AI agent can be given without fear
  Every command is classified, approved where it needs to be, run in a kernel
  jail and logged.
contents:
  - {src: stage/bin/ua, dst: /usr/bin/ua}
  - {src: stage/bin/ua-companion, dst: /usr/bin/ua-companion}
  - {dst: /usr/libexec/ua, type: dir}
  - {src: ../../bin/ua, dst: /usr/libexec/ua/bash, type: symlink}
  - {dst: /usr/share/ua, type: dir}
  - {src: stage/share/ua/ua.apparmor, dst: /usr/share/ua/ua.apparmor}
  - {src: stage/share/doc/unixagent, dst: /usr/share/doc/unixagent, type: tree}
  - {src: stage/share/man/man1/ua.1.gz, dst: /usr/share/man/man1/ua.1.gz}
  - {src: stage/share/bash-completion/completions/ua, dst: /usr/share/bash-completion/completions/ua}
  - {src: stage/share/fish/vendor_completions.d/ua.fish, dst: /usr/share/fish/vendor_completions.d/ua.fish}
  - {src: stage/share/zsh/site-functions/_ua, dst: /usr/share/zsh/vendor-completions/_ua, packager: deb}
  - {src: stage/share/zsh/site-functions/_ua, dst: /usr/share/zsh/site-functions/_ua, packager: rpm}
scripts:
  postinstall: packaging/postinstall.sh
  postremove: packaging/postremove.sh
overrides:
  deb:
    scripts:
      preinstall: packaging/preinstall.sh
  rpm:
    depends: [bash, coreutils, grep, sed]
rpm:
  buildhost: localhost
