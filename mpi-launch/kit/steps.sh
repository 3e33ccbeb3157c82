# shellcheck shell=bash
# shellcheck disable=SC2154 # The script that sources this one sets report, scratch, time_limit and only.
# Runs steps within a time limit, and writes their output and a summary to the report.

step_seconds=$((time_limit / 6))
outcomes=()
findings=()
status=0
steps=0
selected=0
output=
running=

record() {
  tee -a "$report"
}

# Adds a line to the summary.
note() {
  outcomes+=("$1")
}

fail() {
  note "FAILED  $1"
  status=1
}

# It does not wait, because a process that is stuck in the GPU's driver may outlive even SIGKILL.
kill_step() {
  disown "$running" 2>/dev/null
  kill -KILL -- "-$running" 2>/dev/null
}

# The output is a file and not a pipe, which such a process would keep open.
collect_output() {
  running=
  record <"$output"
  mapfile -t -O "${#findings[@]}" findings < <(sed -n 's/^finding: //p' "$output")
}

# required_step TITLE COMMAND...: runs the command in a process group of its own, for at most step_seconds.
# Succeeds if the command did.
required_step() {
  local title=$1 start=$SECONDS end=$((SECONDS + step_seconds)) result=1
  shift
  ((end <= time_limit)) || end=$time_limit
  if ((end <= start)); then
    note "NOT RUN  $title: the time was up"
    status=1
    return 1
  fi
  printf '\n== %s\n' "$title" | record
  output=$scratch/step-$((++steps)).log
  set -m
  "$@" </dev/null >"$output" 2>&1 &
  running=$!
  set +m
  while ((SECONDS < end)) && kill -0 "$running" 2>/dev/null; do
    sleep 0.1
  done
  if kill -0 "$running" 2>/dev/null; then
    kill_step
    fail "$title: stopped after $((end - start)) s"
  elif wait "$running"; then
    note "passed  $title"
    result=0
  else
    fail "$title"
  fi
  collect_output
  return "$result"
}

# The same, unless --only leaves it out.
step() {
  [[ $1 == *"$only"* ]] || return
  selected=$((selected + 1))
  required_step "$@"
}

count_findings() {
  printf '%s\n' "${findings[@]}" | grep -c "^$1  "
}

# Writes the summary, and exits.
finish() {
  trap '' INT TERM HUP
  {
    if ((${#findings[@]} > 0)); then
      printf "\n== this machine and the emulator's rules\n"
      printf '%s\n' "${findings[@]}"
    fi
    printf '\n== summary, after %d s\n' "$SECONDS"
    printf '%s\n' "${outcomes[@]}"
    if ((${#findings[@]} > 0)); then
      echo "The emulator's rules: $(count_findings agrees) agree, $(count_findings DIFFERS) differ," \
        "$(count_findings 'not probed') not probed."
    fi
  } | record
  echo "The report is in $report."
  exit "$status"
}

interrupted() {
  if [[ -n $running ]]; then
    kill_step
    collect_output
  fi
  fail "the run was interrupted"
  finish
}

trap interrupted INT TERM HUP
