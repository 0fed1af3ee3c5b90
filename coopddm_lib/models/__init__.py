"""Models as declarations, and their fitting, prediction and storage."""
