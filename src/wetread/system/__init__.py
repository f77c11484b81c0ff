"""The machine: work spread over its cores, the progress of that work, and its network addresses."""
