"""What the rules and scripts call: the output folder, fingerprints and the work of each job."""
