"""A second read: finding the studies whose images and report disagree."""
