"""Files to display pixels, grouped into studies."""
