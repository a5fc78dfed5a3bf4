# shellcheck disable=SC2154 # The build puts the commands' flags above this.
_likesync() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local typed=" ${COMP_WORDS[*]:1:COMP_CWORD-1} " flags=$_likesync_common_flags
    local name command="" first_words="" second_words="" choices=""
    for name in "${!_likesync_flags[@]}"; do
        first_words+=" ${name%% *}"
        [[ $name == "$previous "* ]] && second_words+=" ${name#* }"
        [[ $typed == *" $name "* ]] && command=$name flags=${_likesync_flags[$name]}
    done
    if [[ $word == -* ]]; then
        choices=$flags
    elif [[ ! $command && $previous != -c && $previous != --config ]]; then
        choices=${second_words:-$first_words}
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _likesync likesync
