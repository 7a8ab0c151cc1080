# frozen_string_literal: true

# The Homebrew formula. deploy/dist.sh fills in the version, the address and the checksums.
class Peon < Formula
  checksums = {
  }
  target = "#{OS.mac? ? "darwin" : "linux"}_#{Hardware::CPU.arm? ? "arm64" : "amd64"}"

  desc "Hear your coding agents, wherever they run"
  url "#{ENV.fetch("HOMEBREW_PEON_DOWNLOAD_URL", "@DOWNLOAD_URL@")}/peon_@VERSION@_#{target}.tar.gz"
  version "@VERSION@"
  sha256 checksums.fetch(target)
  license "MIT"

  def install
    bin.install "peon"
    libexec.install "peon-linux-amd64", "peon-linux-arm64"
    man1.install "peon.1"
    bash_completion.install "completions/peon.bash" => "peon"
    zsh_completion.install "completions/peon.zsh" => "_peon"
    fish_completion.install "completions/peon.fish"
  end

  def caveats
    'Run "peon install" to register the hooks, and "peon uninstall" before removing the formula.'
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/peon version")
  end
end
