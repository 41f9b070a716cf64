# Turns a tool's --help into its completion script.
#   awk -v tool=NAME -v shell=bash|zsh -f completions.awk HELP-FILE

# For example "  -p, --path=PATH   read this folder" or "      --stats[=BY]   print sizes".
/^  (-., |    )--/ {
    letter[++count] = $1 ~ /^-.,$/ ? substr($1, 1, 2) : ""
    rest = substr($0, 7)
    gap = index(rest, "  ")
    synopsis = substr(rest, 1, gap - 1)
    help[count] = substr(rest, gap)
    sub(/^ +/, "", help[count])

    match(synopsis, /^[-a-z0-9]+/)
    name[count] = substr(synopsis, 1, RLENGTH)
    optional[count] = substr(synopsis, RLENGTH + 1, 1) == "["
    value[count] = substr(synopsis, RLENGTH + 2 + optional[count])
    sub(/\]$/, "", value[count])
    takes_path[count] = value[count] ~ /DIR|PATH|FILE/
}

function print_bash(    i, words, valued) {
    for (i = 1; i <= count; i++) {
        words = words " " name[i]
        if (value[i] != "" && !optional[i] && !takes_path[i]) {
            valued = valued "|" name[i] (letter[i] != "" ? "|" letter[i] : "")
        }
    }
    print "_" tool "() {"
    print "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}"
    print "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    COMPREPLY=()"
    print "    if [[ $previous =~ ^(" substr(valued, 2) ")$ ]]; then"
    print "        compopt +o default 2>/dev/null"
    print "    elif [[ $current == -* ]]; then"
    print "        mapfile -t COMPREPLY < <(compgen -W '" substr(words, 2) "' -- \"$current\")"
    print "    fi"
    print "    return 0"
    print "}"
    print "complete -o default -F _" tool " " tool
}

function zsh_option(i, word, joiner,    text, argument) {
    text = help[i]
    gsub(/\[|\]|:|\\/, "\\\\&", text)
    gsub(/'/, "'\"'\"'", text)
    if (value[i] == "") {
        joiner = ""
    } else {
        argument = (optional[i] ? "::" : ":") value[i] ":" (takes_path[i] ? "_files" : " ")
    }
    print "    '*" word joiner "[" text "]" argument "' \\"
}

function print_zsh(    i) {
    print "#compdef " tool
    print "_arguments -s \\"
    for (i = 1; i <= count; i++) {
        zsh_option(i, name[i], optional[i] ? "=-" : "=")
        if (letter[i] != "") {
            zsh_option(i, letter[i], optional[i] ? "-" : "+")
        }
    }
    print "    '*:file:_files'"
}

END {
    if (count == 0) {
        print "completions.awk: no option in " FILENAME >"/dev/stderr"
        exit 1
    }
    if (shell == "bash") {
        print_bash()
    } else {
        print_zsh()
    }
}
