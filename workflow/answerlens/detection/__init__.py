"""Telling wrong answers from right ones: folds, scores, calibration and storage."""
