"""Learners that draw as few samples as the advice allows."""
