"""The evidence behind `check()`.

A pattern counts only if chance would rarely make it, and it is large enough to matter. The chances
below are each test's share of false alarms. They add up to less than one fit in ten.
"""

FALSE_ALARMS = {
    "curve": 0.015,
    "spread": 0.02,
    "shape": 0.01,
    "outlier": 0.01,
    "masked": 0.001,
    "influence": 0.01,
    "order": 0.008,
}
