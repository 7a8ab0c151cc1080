# shellcheck shell=bash
# Completion for peon. In ~/.bashrc: eval "$(peon completion bash)"
_peon() {
	local candidate
	COMPREPLY=()
	while IFS= read -r candidate; do
		COMPREPLY+=("$candidate")
	done < <("${COMP_WORDS[0]}" complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _peon peon
