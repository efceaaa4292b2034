# shellcheck shell=bash
# Completes holdup's command line. The build puts _holdup_describe in front of this.

# _holdup_offer COMPGEN_ARGUMENT...
_holdup_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_holdup_offer_files() {
    compopt -o filenames 2>/dev/null
    _holdup_offer "$@"
}

# Completes the last item of a list such as heap,locks.
_holdup_offer_words() {
    local earlier=${current%"${current##*,}"} current=${current##*,}
    _holdup_offer -P "$earlier" -W "$words"
}

# _holdup_offer_kind KIND, as the help names a value or the operands.
_holdup_offer_kind() {
    case $1 in
    WORDS) _holdup_offer_words ;;
    PID) _holdup_offer -W "$(cd /proc && echo [0-9]*)" ;;
    DIRECTORY) _holdup_offer_files -d ;;
    --*) if [[ $current == */* ]]; then _holdup_offer_files -f; else _holdup_offer -c; fi ;;
    FILE* | OLD*) _holdup_offer_files -f ;;
    esac
}

_holdup() {
    local commands operands options value words index
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    # bash splits --option=value into three words.
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    _holdup_describe "${COMP_WORDS[1]}" "$previous"
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        _holdup_offer -W "$commands --help --version"
        return
    fi
    for ((index = 2; index < COMP_CWORD - 1; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            _holdup_offer_files -f
            return
        fi
    done
    if [[ $value ]]; then
        _holdup_offer_kind "$value"
    elif [[ $current == -* ]]; then
        _holdup_offer -W "$options"
    else
        _holdup_offer_kind "$operands"
    fi
}

complete -F _holdup holdup
