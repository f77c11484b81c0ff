"""Other people's models as predictors and writers. Only the user's own TOML file or Python object can name one."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
