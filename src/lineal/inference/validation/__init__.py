"""Cross-validation: rows dealt into folds, and each fold predicted from the others."""
