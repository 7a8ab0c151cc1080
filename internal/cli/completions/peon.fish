# Completion for peon. In config.fish: peon completion fish | source
function __peon_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] complete $words[2..] "$current" 2>/dev/null
end
complete -c peon -f -n '__peon_candidates | count >/dev/null' -a '(__peon_candidates)'
