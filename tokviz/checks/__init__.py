"""Each check gathers examples or files, runs rules, and gives a report."""
