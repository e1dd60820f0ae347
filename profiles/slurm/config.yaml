default-resources:
  # ---- Set these for your cluster. null leaves the choice to Slurm. ----
  slurm_partition: null  # for CPU jobs; `sinfo -o "%P %G %f"` lists partitions, GPUs and features
  gpu_partition: null  # for GPU jobs; null: the same
  slurm_account: null  # `sshare -U` lists yours; put a number in quotes
  # How GPU jobs ask for their cards, if a plain --gpus=1 will not do. CPU jobs get none of these.
  gpu_model: null  # a100 asks for --gpus=a100:1
  gres: null  # gpu asks for --gres=gpu:1, and gpu:a100 for --gres=gpu:a100:1
  gpu_constraint: null  # a node's feature; there are also gpu_account and gpu_qos
  # ----------------------------------------------------------------------
  # For rules that do not ask for their own. Both grow when a job is tried again.
  mem_mb: 8000 * attempt
  runtime: 60 * attempt

executor: slurm
jobs: 32  # queued or running at once
cores: 8  # for each model job

keep-going: true  # one model's failure does not stop the others
retries: 2
slurm-requeue: true  # after pre-emption or a node's failure
slurm-init-seconds-before-status-checks: 10  # grows to 180 while no job ends
latency-wait: 60  # a network file system may be slow to show another node's files
