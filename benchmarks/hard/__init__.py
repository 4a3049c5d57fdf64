"""The parts of hard_cohorts.py."""
