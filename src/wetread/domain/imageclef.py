"""The rules of an ImageCLEF submission that its writer and its checker share."""

SUBMISSION_NAME = "submission.csv"
MOST_CUIS = 100
