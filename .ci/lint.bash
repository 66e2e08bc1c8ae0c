# shellcheck shell=bash disable=SC2154 # tools/setup.bash sets root and venv
# The formatters and linters, for .ci/run and test/quick. The caller defines `sources PATTERN...`,
# which prints the files to check.

# shellcheck disable=SC2034 # for the scripts that source this file
lint_packages=(clang-format clang-tidy git jq python3-venv shellcheck)

step_format()
{
    sources '*.c' '*.h' '*.cpp' | xargs -r clang-format --dry-run --Werror
}

step_python()
{
    sources '*.py' | xargs -r "$venv/bin/ruff" check
    sources '*.py' | xargs -r "$venv/bin/ruff" format --check
    # A module's types depend on its neighbours, so all modules are checked if one is.
    [[ -z $(sources '*.py' ':!test/') ]] ||
        git ls-files --cached --others --exclude-standard '*.py' ':!test/' | xargs "$venv/bin/mypy" --strict
}

step_shell()
{
    # shellcheck disable=SC2016 # the program is awk's
    sources ':!test/fuzz/seeds/' |
        xargs -r -d '\n' awk 'FNR == 1 && /^#!.*[ \/](ba)?sh$|^# shellcheck/ { print FILENAME }
                              { nextfile }' | xargs -r shellcheck --external-sources
}

# usage: tidy BUILD_FOLDER
# A file that several targets compile is checked once.
tidy()
{
    mkdir -p "$1/tidy"
    jq 'unique_by(.file)' "$1/compile_commands.json" >"$1/tidy/compile_commands.json"
    {
        sources '*.c' | xargs -r -P "$(nproc)" -n 1 clang-tidy --quiet -p "$1/tidy" \
            --extra-arg="-I$root/include" --extra-arg=-Wno-unknown-warning-option
    } 2>&1 | sed -E '/^[0-9]+ warnings? generated\.$/d'
    sources '*.cpp' | xargs -I '{}' clang-tidy --quiet '{}' -- -std=c++17 -Iinclude
}
