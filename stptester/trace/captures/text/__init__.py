"""Logs and tables in text, as analysers, spreadsheets and people write them."""
