# Snakemake itself puts this profile above any other, so it holds only what the workflow depends on.

# A file's name holds a key of all that it depends on, and no file is ever seen half-written.
rerun-triggers: mtime
rerun-incomplete: true

# ewasmi has its own lock, which ends with its process: after kill -9 there is nothing to unlock.
nolock: true

# As in profiles/local, for a run by `snakemake` itself that names no profile.
__use_yte__: true
__definitions__:
  - import os, sys
?if not ("SNAKEMAKE_PROFILE" in os.environ or any(word.startswith("--profile") for word in sys.argv)):
  cores: all
  keep-going: true
  quiet: [reason, host]
  scheduler: greedy
