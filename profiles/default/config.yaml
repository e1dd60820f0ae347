rerun-incomplete: true  # after a kill, repeat the jobs that were running
