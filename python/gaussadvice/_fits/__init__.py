"""Corrections of advice toward samples. No guarantee depends on them."""
