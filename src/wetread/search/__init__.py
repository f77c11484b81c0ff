"""An archive's index, and finding cases in it by image or by words."""
