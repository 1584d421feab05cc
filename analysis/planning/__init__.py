"""Spend fewer judgments: power, stopping rules, best-system search and model judges."""
