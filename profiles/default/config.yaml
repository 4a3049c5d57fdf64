# Snakemake adds this profile to every run, also to one that names another.
cores: all
keep-going: true # One failed job does not stop the others.
quiet: [reason, host] # A gather's reason lists thousands of files.
scheduler: greedy # The default slows down with thousands of ready jobs.

# A file's name holds a key of all that it depends on, and no file is ever seen half-written.
rerun-triggers: mtime
rerun-incomplete: true

# ewasmi has its own lock, which ends with its process: after kill -9 there is nothing to unlock.
nolock: true
