"""The topics of `explain`. Each has `steps`; one that may not apply has an `obstacle` too."""
