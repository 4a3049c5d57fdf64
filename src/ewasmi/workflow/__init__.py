"""What the rules and scripts call: the output folder, fingerprints and the work of each job."""

import atexit
import gc

# Only our own jobs and commands import this package. Their objects are nearly all modules, which never become
# garbage, yet looking through them at start and at exit took a third of a short job's time.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
