"""Training the segmenter: one small network that outlines the lungs and heart and tells how a film is hung."""
