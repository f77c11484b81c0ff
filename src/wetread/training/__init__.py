"""Recipes, networks, the training loop and export to a bundle. Needs the `train` extra."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
