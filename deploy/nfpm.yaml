# dist.sh runs nfpm inside an unpacked Linux archive.
name: peon
arch: ${ARCH}
version: ${VERSION}
section: utils
priority: optional
maintainer: ${MAINTAINER}
license: MIT
description: |-
  hear your coding agents, wherever they run
  Plays a sound and shows a banner on your laptop when a coding agent finishes
  or needs you, on this machine, an SSH host, a container or WSL.
suggests: [openssh-client]
overrides:
  rpm:
    suggests: [openssh-clients]
contents:
  - { src: peon, dst: /usr/bin/peon }
  - { type: dir, dst: /usr/lib/peon }
  - { type: symlink, src: ../../bin/peon, dst: "/usr/lib/peon/peon-linux-${ARCH}", expand: true }
  - { src: "peon-linux-${OTHER_ARCH}", dst: "/usr/lib/peon/peon-linux-${OTHER_ARCH}", expand: true }
  - { src: ../peon.1.gz, dst: /usr/share/man/man1/peon.1.gz }
  - { src: completions/peon.bash, dst: /usr/share/bash-completion/completions/peon }
  - { src: completions/peon.fish, dst: /usr/share/fish/vendor_completions.d/peon.fish }
  - { src: completions/peon.zsh, dst: /usr/share/zsh/vendor-completions/_peon, packager: deb }
  - { src: completions/peon.zsh, dst: /usr/share/zsh/site-functions/_peon, packager: rpm }
  - { src: LICENSE, dst: /usr/share/doc/peon/copyright, packager: deb }
  - { src: LICENSE, dst: /usr/share/licenses/peon/LICENSE, packager: rpm }
