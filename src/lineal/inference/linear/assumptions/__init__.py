"""Tests of what least squares assumes of its errors."""
