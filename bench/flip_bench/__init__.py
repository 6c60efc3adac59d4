"""Builds real programs and measures what FLIP costs them and how right it is about them."""
