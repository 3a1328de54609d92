"""Reports: run folders and CSV files become series, each is scored at one budget, and the scores are compared."""
