"""Running a model over many studies: resumably, and on this machine or on a Ray cluster."""
