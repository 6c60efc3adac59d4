"""Runs programs that nobody wrote with and without FLIP, and checks their results and counts."""
