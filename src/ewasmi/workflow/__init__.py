"""What the rules and scripts call: the output folder, fingerprints and the work of each job."""

import atexit
import gc

from ewasmi.stats.allocator import keep_freed_memory

# Only our own jobs and commands import this package. Nearly all their objects belong to modules and never
# become garbage, yet the collector's scans of them at start and at exit take a third of a short job's time.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
keep_freed_memory()
