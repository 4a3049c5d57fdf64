# `ewasmi run` starts from these. Your own profile and options win over them.
cores: all
keep-going: true # One failed job does not stop the others.
quiet: [reason, host] # A gather's reason lists thousands of files.
scheduler: greedy # The default slows down with thousands of ready jobs.
